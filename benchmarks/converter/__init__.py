"""Models that TensorFlow converts from our own cases, judged by the oracle.

The figures in docs/benchmarks.md are for seed 1 and these operators, each given with `--op`: CONV_2D,
DEPTHWISE_CONV_2D, TRANSPOSE_CONV, FULLY_CONNECTED, BATCH_MATMUL, GELU, POW, SELECT, SIGN, RELU_0_TO_1, RELU_N1_TO_1,
EMBEDDING_LOOKUP, BROADCAST_ARGS, REDUCE_ALL, REDUCE_ANY, ONE_HOT, TOPK_V2, RANGE, LOCAL_RESPONSE_NORMALIZATION, ADD,
MUL, SOFTMAX, QUANTIZE, DEQUANTIZE and SIN.

Files that the rules leave unspecified are listed apart: calibration can give a multiplier of 256 or more, and the 16x8
quantizer gives the tensors of SELECT unequal scales. With other seeds, the 16x8 quantizer also raises the version of an
int32 operator in the model, which opsieve does not imitate.
"""
