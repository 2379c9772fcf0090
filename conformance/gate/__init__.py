"""Rows against the baseline and the profile. Pure values and functions: nothing here runs a case."""
