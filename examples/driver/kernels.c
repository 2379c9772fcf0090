/* PAD, SLICE and UNPACK, for every dtype. Each checks its operands, then copies a box of elements. */
#include <string.h>

#include "driver.h"

enum { PAD = 34, SLICE = 65, UNPACK = 88 };

static const int64_t ORIGIN[MAX_RANK] = {0};

static void check(bool condition, const char *cause) { require(condition, REFUSED, cause); }

static int64_t index_at(const Tensor *tensor, int position) {
    switch (tensor->type) {
    case INT8: return ((const int8_t *)tensor->data)[position];
    case INT16: return ((const int16_t *)tensor->data)[position];
    case INT32: return ((const int32_t *)tensor->data)[position];
    default: return ((const int64_t *)tensor->data)[position];
    }
}

static bool is_wide_index(const Tensor *tensor) { return tensor->type == INT32 || tensor->type == INT64; }

static bool admits(const Shape *declared, const Shape *shape) {
    if (declared->rank != shape->rank) return false;
    for (int axis = 0; axis < shape->rank; axis++)
        if (declared->sizes[axis] != -1 && declared->sizes[axis] != shape->sizes[axis]) return false;
    return true;
}

/* Gives an output its shape and memory. A plain declared shape binds only when the parameters are constant. */
static void prepare(Tensor *output, const Tensor *input, const Shape *shape, bool constant_parameters) {
    check(output->type == input->type, "the output's type is not the input's");
    if (output->has_signature)
        check(admits(&output->signature, shape), "the output's signature is wrong");
    else if (constant_parameters && output->has_rank)
        check(admits(&output->shape, shape), "the output's shape is wrong");
    output->data = allocate(byte_count(shape, output->width), 1);
    output->shape = *shape;
}

static size_t offset_of(const Shape *shape, const int64_t *corner, const int64_t *at, size_t width) {
    int64_t offset = 0;
    for (int axis = 0; axis < shape->rank; axis++) offset = offset * shape->sizes[axis] + corner[axis] + at[axis];
    return (size_t)offset * width;
}

/* Steps to the next position in row-major order. False after the last. */
static bool advance(int64_t *at, const Shape *box) {
    for (int axis = box->rank - 1; axis >= 0; axis--) {
        if (++at[axis] < box->sizes[axis]) return true;
        at[axis] = 0;
    }
    return false;
}

/* Copies a box from one corner of the input to one corner of `data`, which has the given shape. */
static void copy_box(const Shape *box, const Tensor *input, const int64_t *from,
                     uint8_t *data, const Shape *shape, const int64_t *to) {
    int64_t at[MAX_RANK] = {0};
    size_t width = input->width;
#ifndef PLANT_BUG /* the loop below runs once for a scalar, and without this line for an empty box too */
    if (!byte_count(box, width)) return;
#endif
    do memcpy(data + offset_of(shape, to, at, width), input->data + offset_of(&input->shape, from, at, width), width);
    while (advance(at, box));
}

static void pad(const Operator *op) {
    check(op->inputs.count == 2 && op->outputs.count == 1, "PAD has two inputs and one output");
    const Tensor *input = op->inputs.at[0], *paddings = op->inputs.at[1];
    Tensor *output = op->outputs.at[0];
    Shape shape = input->shape, due = {2, {shape.rank, 2}};
    check(is_wide_index(paddings) || paddings->type == INT16 || paddings->type == INT8, "paddings has a wrong type");
    check(admits(&due, &paddings->shape), "paddings is not of shape [rank, 2]");

    int64_t before[MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t after = index_at(paddings, 2 * axis + 1);
        before[axis] = index_at(paddings, 2 * axis);
        check(before[axis] >= 0 && after >= 0, "a padding is negative");
        check(before[axis] <= INT32_MAX && after <= INT32_MAX, "a padding is too large");
        shape.sizes[axis] += before[axis] + after;
    }
    prepare(output, input, &shape, paddings->constant);

#ifdef PLANT_ALIGNMENT_BUG /* the tail of a word-wise fill. x86 stores 8 bytes at any address; a Cortex-M does not */
    size_t bytes = byte_count(&shape, output->width);
    if (bytes >= 8) *(volatile uint64_t *)(output->data + bytes - 8) = 0;
#endif
    /* The fill is the zero point, which is 0 unless the tensor is quantized. Its low bytes come first. */
    for (size_t at = 0, size = byte_count(&shape, output->width); at < size; at += output->width)
        memcpy(output->data + at, &output->zero_point, output->width);
    copy_box(&input->shape, input, ORIGIN, output->data, &shape, before);
}

static void slice(const Operator *op) {
    check(op->inputs.count == 3 && op->outputs.count == 1, "SLICE has three inputs and one output");
    const Tensor *input = op->inputs.at[0], *begins = op->inputs.at[1], *sizes = op->inputs.at[2];
    Shape shape = input->shape, due = {1, {shape.rank}};
    check(is_wide_index(begins) && sizes->type == begins->type, "begin and size are not both int32 or both int64");
    check(admits(&due, &begins->shape) && admits(&due, &sizes->shape), "begin and size need one entry for each axis");

    int64_t begin[MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        begin[axis] = index_at(begins, axis);
        check(begin[axis] >= 0 && begin[axis] <= shape.sizes[axis], "begin is outside the axis");
        int64_t size = index_at(sizes, axis), rest = shape.sizes[axis] - begin[axis];
#ifdef PLANT_32_BIT_BUG /* -1 survives a detour through size_t only where that has 64 bits */
        size = (int64_t)(size_t)size;
#endif
        check(size >= -1 && size <= rest, "size is below -1, or reaches past the end");
        shape.sizes[axis] = size == -1 ? rest : size;
    }
    prepare(op->outputs.at[0], input, &shape, begins->constant && sizes->constant);
    copy_box(&shape, input, begin, op->outputs.at[0]->data, &shape, ORIGIN);
}

static void unpack(const Operator *op) {
    check(op->inputs.count == 1, "UNPACK has one input");
    const Tensor *input = op->inputs.at[0];
    int rank = input->shape.rank;
    check(op->axis >= -rank && op->axis < rank, "axis is out of range");
    int axis = op->axis < 0 ? op->axis + rank : op->axis;
    check(op->num == input->shape.sizes[axis], "num is not the size of the axis");
    check((size_t)op->num == op->outputs.count, "num is not the number of outputs");

    Shape box = input->shape, shape = {rank - 1, {0}};
    box.sizes[axis] = 1;
    for (int i = 0; i < shape.rank; i++) shape.sizes[i] = box.sizes[i < axis ? i : i + 1];
    int64_t from[MAX_RANK] = {0};
    for (; from[axis] < op->num; from[axis]++) {
        Tensor *output = op->outputs.at[from[axis]];
        check(output->quantized == input->quantized && output->scale == input->scale &&
              output->zero_point == input->zero_point, "an output's quantization is not the input's");
        prepare(output, input, &shape, true);
        copy_box(&box, input, from, output->data, &box, ORIGIN);
    }
}

void run_operator(const Operator *op) {
    for (size_t i = 0; i < op->inputs.count; i++) {
        Tensor *input = op->inputs.at[i];
        if (!input->data && !byte_count(&input->shape, input->width)) { /* an empty constant needs no buffer */
            input->data = allocate(0, 1);
            input->constant = true;
        }
        check(input->data, "an input has no value yet");
    }
    for (size_t i = 0; i < op->outputs.count; i++) check(!op->outputs.at[i]->data, "a tensor is written twice");
    switch (op->code) {
    case PAD: pad(op); break;
    case SLICE: slice(op); break;
    case UNPACK: unpack(op); break;
    default: require(false, UNSUPPORTED, "only PAD, SLICE and UNPACK are implemented");
    }
}
