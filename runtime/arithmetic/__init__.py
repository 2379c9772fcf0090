"""The bases of the kernels that compute. Quantized ones execute in integers, as a device's do."""
