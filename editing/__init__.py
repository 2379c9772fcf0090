"""Changing a case: edits that know the operators, and shrinking by them."""
