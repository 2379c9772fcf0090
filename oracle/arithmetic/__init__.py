"""For the operators that compute: error bounds, operand types, activations, and a base for each family."""
