"""The mutants, by family. Each is a class whose docstring says what it gets wrong."""
