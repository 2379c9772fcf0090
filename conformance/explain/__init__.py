"""Grouping, shrinking and naming failures. Explaining only describes: it never hides a case that got worse."""
