"""Checking a real model: as a whole against a reference, and layer by layer against the oracle."""
