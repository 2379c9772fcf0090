"""Regression cases: a folder for each. See docs/profiles.md."""
