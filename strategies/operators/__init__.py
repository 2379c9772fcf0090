"""One file for each operator, or close pair. Each exports `RECIPES`."""
