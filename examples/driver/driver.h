/* A tiny TFLite interpreter behind opsieve's protocols. main.c or persistent/main.c is the part to copy. */
#ifndef DRIVER_H
#define DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_RANK = 8, MAX_TENSOR_BYTES = 1 << 30 };

/* Exit statuses. 0 means that the model ran. */
enum { REFUSED = 1, UNSUPPORTED = 77 };

/* The schema's TensorType, as far as it is supported here. */
enum {
    FLOAT32 = 0, FLOAT16 = 1, INT32 = 2, UINT8 = 3, INT64 = 4, BOOL = 6, INT16 = 7,
    INT8 = 9, FLOAT64 = 10, UINT64 = 12, UINT32 = 15, UINT16 = 16, BFLOAT16 = 18
};

typedef struct {
    int rank;
    int64_t sizes[MAX_RANK];
} Shape;

typedef struct {
    int type;
    size_t width; /* of one element, in bytes */
    Shape shape;
    Shape signature; /* the shape again, with -1 for sizes known only at run time */
    bool has_signature, has_rank, constant, quantized;
    float scale;
    int64_t zero_point;
    uint8_t *data; /* NULL until it is fed or computed */
} Tensor;

typedef struct {
    size_t count;
    Tensor **at;
} Tensors;

typedef struct {
    int code; /* the schema's BuiltinOperator */
    Tensors inputs, outputs;
    int32_t num, axis; /* UnpackOptions */
} Operator;

typedef struct {
    Tensors inputs, outputs;
    size_t operator_count;
    Operator *operators;
} Graph;

/* either main.c */
void require(bool condition, int status, const char *cause);
void *allocate(size_t count, size_t width);

/* model.c */
Graph load_graph(const uint8_t *file, size_t size);
size_t byte_count(const Shape *shape, size_t width);

/* kernels.c */
void run_operator(const Operator *op);

#endif
