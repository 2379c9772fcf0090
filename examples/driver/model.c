/* Reads the main graph of a .tflite file. Every offset is checked against the file's size. */
#include <string.h>

#include "driver.h"

/* The slots of the schema's fields. */
enum { MODEL_CODES = 1, MODEL_SUBGRAPHS = 2, MODEL_BUFFERS = 4 };
enum { GRAPH_TENSORS, GRAPH_INPUTS, GRAPH_OUTPUTS, GRAPH_OPERATORS };
enum { TENSOR_SHAPE, TENSOR_TYPE, TENSOR_BUFFER, TENSOR_QUANTIZATION = 4, TENSOR_SPARSITY = 6 };
enum { TENSOR_SIGNATURE = 7, TENSOR_HAS_RANK };
enum { OPERATOR_CODE, OPERATOR_INPUTS, OPERATOR_OUTPUTS, OPERATOR_OPTIONS_TYPE, OPERATOR_OPTIONS };
enum { CODE_OLD = 0, CODE_NEW = 3, BUFFER_DATA = 0, BUFFER_OFFSET = 1, SCALE = 2, ZERO_POINT = 3 };
enum { UNPACK_OPTIONS = 64, UNPACK_NUM = 0, UNPACK_AXIS = 1 };

/* A position in the file. As a table, vector or field, 0 stands for "absent". */
typedef int64_t Place;

static const uint8_t *file_data;
static int64_t file_size;

static const uint8_t *bytes_at(Place at, int64_t count) {
    require(at >= 0 && at <= file_size && count <= file_size - at, REFUSED, "the file is truncated or damaged");
    return file_data + at;
}

static uint64_t number_at(Place at, int width) {
    uint64_t value = 0;
    memcpy(&value, bytes_at(at, width), (size_t)width);
    return value;
}

static Place pointer_at(Place at) { return at + (Place)number_at(at, 4); }

static Place field(Place table, int slot) {
    if (!table) return 0;
    Place vtable = table - (int32_t)number_at(table, 4);
    int entry = 4 + 2 * slot;
    Place offset = entry < (int)number_at(vtable, 2) ? (Place)number_at(vtable + entry, 2) : 0;
    return offset ? table + offset : 0;
}

static uint64_t scalar(Place table, int slot, int width) {
    Place at = field(table, slot);
    return at ? number_at(at, width) : 0;
}

static Place child(Place table, int slot) {
    Place at = field(table, slot);
    return at ? pointer_at(at) : 0;
}

static size_t length(Place vector) {
    uint64_t count = vector ? number_at(vector, 4) : 0;
    bytes_at(vector, (int64_t)count);
    return (size_t)count;
}

static Place element(Place vector, size_t index) {
    require(index < length(vector), REFUSED, "an index in the file is out of range");
    return vector + 4 + 4 * (Place)index;
}

static size_t width_of(int type) {
    switch (type) {
    case BOOL: case INT8: case UINT8: return 1;
    case FLOAT16: case BFLOAT16: case INT16: case UINT16: return 2;
    case FLOAT32: case INT32: case UINT32: return 4;
    case FLOAT64: case INT64: case UINT64: return 8;
    default: return 0;
    }
}

size_t byte_count(const Shape *shape, size_t width) {
    int64_t span = (int64_t)width; /* leaves out empty axes, so that no product of sizes can overflow later */
    bool empty = false;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t size = shape->sizes[axis];
        require(size >= 0 && size <= MAX_TENSOR_BYTES / span, REFUSED, "a tensor is too large, or of negative size");
        if (size) span *= size;
        else empty = true;
    }
    return empty ? 0 : (size_t)span;
}

static Shape load_shape(Place vector) {
    require(length(vector) <= MAX_RANK, UNSUPPORTED, "a tensor has too many axes");
    Shape shape = {(int)length(vector), {0}};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = (int32_t)number_at(element(vector, (size_t)axis), 4);
    return shape;
}

static void load_quantization(Tensor *tensor, Place table) {
    Place scales = child(table, SCALE), zero_points = child(table, ZERO_POINT);
    if (!length(scales) || (tensor->type != INT8 && tensor->type != UINT8 && tensor->type != INT16)) return;
    require(length(scales) == 1, UNSUPPORTED, "per-axis quantization");
    tensor->quantized = true;
    memcpy(&tensor->scale, bytes_at(scales + 4, 4), 4);
    tensor->zero_point = length(zero_points) ? (int64_t)number_at(zero_points + 4, 8) : 0;
}

static Tensor load_tensor(Place table, Place buffers) {
    Tensor tensor = {0};
    tensor.type = (int8_t)scalar(table, TENSOR_TYPE, 1);
    tensor.width = width_of(tensor.type);
    require(tensor.width && !field(table, TENSOR_SPARSITY), UNSUPPORTED, "this kind of tensor");
    tensor.shape = load_shape(child(table, TENSOR_SHAPE));
    tensor.signature = load_shape(child(table, TENSOR_SIGNATURE));
    tensor.has_signature = tensor.signature.rank > 0;
    tensor.has_rank = tensor.shape.rank || scalar(table, TENSOR_HAS_RANK, 1);
    load_quantization(&tensor, child(table, TENSOR_QUANTIZATION));

    Place buffer = pointer_at(element(buffers, (size_t)scalar(table, TENSOR_BUFFER, 4)));
    Place data = child(buffer, BUFFER_DATA);
    require(scalar(buffer, BUFFER_OFFSET, 8) <= 1, UNSUPPORTED, "a buffer outside the flatbuffer");
    size_t size = byte_count(&tensor.shape, tensor.width);
    if (length(data) || (data && !size)) {
        require(length(data) >= size, REFUSED, "a buffer is shorter than its tensor");
        /* A block of its own lets AddressSanitizer see a read past its end. */
        tensor.data = memcpy(allocate(size, 1), bytes_at(data + 4, (int64_t)size), size);
        tensor.constant = true;
    }
    return tensor;
}

static Tensors pick(Place indices, Tensor *tensors, size_t count) {
    Tensors picked = {length(indices), allocate(length(indices), sizeof(Tensor *))};
    for (size_t i = 0; i < picked.count; i++) {
        uint64_t index = number_at(element(indices, i), 4);
        require(index != UINT32_MAX, UNSUPPORTED, "an optional input that is left out");
        require(index < count, REFUSED, "a tensor index is out of range");
        picked.at[i] = &tensors[index];
    }
    return picked;
}

static Operator load_operator(Place table, Place codes, Tensor *tensors, size_t count) {
    Operator op = {0};
    Place code = pointer_at(element(codes, (size_t)scalar(table, OPERATOR_CODE, 4)));
    int narrow = (int8_t)scalar(code, CODE_OLD, 1), wide = (int32_t)scalar(code, CODE_NEW, 4);
    op.code = narrow > wide ? narrow : wide;
    op.inputs = pick(child(table, OPERATOR_INPUTS), tensors, count);
    op.outputs = pick(child(table, OPERATOR_OUTPUTS), tensors, count);
    if (scalar(table, OPERATOR_OPTIONS_TYPE, 1) == UNPACK_OPTIONS) {
        op.num = (int32_t)scalar(child(table, OPERATOR_OPTIONS), UNPACK_NUM, 4);
        op.axis = (int32_t)scalar(child(table, OPERATOR_OPTIONS), UNPACK_AXIS, 4);
    }
    return op;
}

Graph load_graph(const uint8_t *file, size_t size) {
    file_data = file;
    file_size = (int64_t)size;
    require(!memcmp(bytes_at(4, 4), "TFL3", 4), REFUSED, "not a TFLite file");
    Place model = pointer_at(0);
    Place subgraph = pointer_at(element(child(model, MODEL_SUBGRAPHS), 0));
    Place tensor_list = child(subgraph, GRAPH_TENSORS), operator_list = child(subgraph, GRAPH_OPERATORS);

    size_t count = length(tensor_list);
    Tensor *tensors = allocate(count, sizeof(Tensor));
    for (size_t i = 0; i < count; i++)
        tensors[i] = load_tensor(pointer_at(element(tensor_list, i)), child(model, MODEL_BUFFERS));

    Graph graph;
    graph.inputs = pick(child(subgraph, GRAPH_INPUTS), tensors, count);
    graph.outputs = pick(child(subgraph, GRAPH_OUTPUTS), tensors, count);
    graph.operator_count = length(operator_list);
    graph.operators = allocate(graph.operator_count, sizeof(Operator));
    for (size_t i = 0; i < graph.operator_count; i++) {
        Place table = pointer_at(element(operator_list, i));
        graph.operators[i] = load_operator(table, child(model, MODEL_CODES), tensors, count);
    }
    return graph;
}
