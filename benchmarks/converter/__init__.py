"""Models that TensorFlow converts from our own cases, judged by the oracle.

Files that the rules leave unspecified are listed apart: calibration can give a multiplier of 256 or more, and the 16x8
quantizer gives the tensors of SELECT unequal scales. With other seeds, the 16x8 quantizer also raises the version of an
int32 operator in the model, which opsieve does not imitate.
"""
