"""Whose failure is this? Pure values and functions: nothing here runs a case."""
