/* The example runtime behind opsieve's `pipe:` protocol. One process runs many models, so nothing here exits. */
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "../driver.h"
#include "opsieve_driver.h" /* from `opsieve header` */

static const uint8_t *model;
static size_t model_bytes;

static jmp_buf on_failure;
static opsieve_status failure;

void require(bool condition, int status, const char *cause) {
    if (condition) return;
    failure = status == UNSUPPORTED ? opsieve_unsupported(cause) : opsieve_refused(cause);
    longjmp(on_failure, 1);
}

/* All that the runtime has allocated. */
static struct Block {
    void *memory;
    struct Block *next;
} *blocks;

void *allocate(size_t count, size_t width) {
    struct Block *block = malloc(sizeof *block);
    require(block, REFUSED, "out of memory");
    *block = (struct Block){count ? calloc(count, width) : calloc(1, 1), blocks};
    blocks = block;
    require(block->memory, REFUSED, "out of memory");
    return block->memory;
}

static void unload(void) {
    for (struct Block *next; blocks; blocks = next) {
        next = blocks->next;
        free(blocks->memory);
        free(blocks);
    }
}

static opsieve_status load(const void *file, size_t bytes) {
    model = file;
    model_bytes = bytes;
    if (setjmp(on_failure)) return failure;
    load_graph(model, model_bytes);
    return opsieve_ran();
}

/* This runtime plans nothing ahead, so it takes each input's shape as it comes. */
static opsieve_status resize(size_t input, int rank, const int32_t *shape) {
    (void)input, (void)shape;
    return rank <= MAX_RANK ? opsieve_ran() : opsieve_unsupported("an input has too many axes");
}

static void feed(Tensor *tensor, const opsieve_array *input) {
    tensor->shape.rank = input->rank;
    for (int axis = 0; axis < input->rank; axis++) tensor->shape.sizes[axis] = input->shape[axis];
    require(input->bytes == byte_count(&tensor->shape, tensor->width), REFUSED, "an input has the wrong size");
    tensor->data = memcpy(allocate(input->bytes, 1), input->data, input->bytes);
}

static void fetch(const Tensor *tensor, opsieve_array *output) {
    require(tensor->data, REFUSED, "an output is never computed");
    output->data = tensor->data;
    output->bytes = byte_count(&tensor->shape, tensor->width);
    output->rank = tensor->shape.rank;
    for (int axis = 0; axis < output->rank; axis++) output->shape[axis] = (int32_t)tensor->shape.sizes[axis];
}

static opsieve_status invoke(const opsieve_array *inputs, size_t input_count, opsieve_array *outputs,
                             size_t output_count) {
    if (setjmp(on_failure)) return failure;
    Graph graph = load_graph(model, model_bytes); /* its tensors can be written only once */
    for (size_t i = 0; i < input_count; i++) feed(graph.inputs.at[i], &inputs[i]);
    for (size_t i = 0; i < graph.operator_count; i++) run_operator(&graph.operators[i]);
    for (size_t i = 0; i < output_count; i++) fetch(graph.outputs.at[i], &outputs[i]);
    return opsieve_ran();
}

const opsieve_driver opsieve_runtime = {"1.0", load, invoke, unload, resize, NULL};

#ifndef NO_MAIN /* exported tests bring their own */
int main(void) { return opsieve_serve(&opsieve_runtime); }
#endif
