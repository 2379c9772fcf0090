"""Backends, and the search that judges them against the oracle."""
