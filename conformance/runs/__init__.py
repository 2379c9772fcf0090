"""The kinds of run. Each takes settings and a listener, and gives a report."""
