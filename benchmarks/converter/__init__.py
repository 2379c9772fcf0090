"""Models that TensorFlow converts from our own cases, judged by the oracle."""
