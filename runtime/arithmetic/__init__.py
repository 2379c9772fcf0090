"""The bases of the kernels that compute. Quantized ones use only integers, as a device's do."""
