"""What the recipes of the operators that compute have in common: their numbers, and a base for each family."""
