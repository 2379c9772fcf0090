"""Regression cases: a file for each. See docs/profiles.md."""
