/* driver MODEL INPUT_PREFIX OUTPUT_PREFIX
 *
 * Reads input N from <INPUT_PREFIX>N, runs the model, and writes output N to <OUTPUT_PREFIX>N with its sizes in
 * <OUTPUT_PREFIX>N.shape. Tensors are raw and little-endian, as this program assumes the host to be.
 */
#include <stdio.h>
#include <stdlib.h>

#include "driver.h"

void require(bool condition, int status, const char *cause) {
    if (!condition) {
        fprintf(stderr, "%s\n", cause);
        exit(status);
    }
}

/* Nothing is freed: the process runs one model and ends. */
void *allocate(size_t count, size_t width) {
    void *memory = calloc(count, width);
    require(memory || !count, REFUSED, "out of memory");
    return memory ? memory : allocate(1, 1);
}

static FILE *open_file(const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    if (!file) {
        perror(path);
        exit(REFUSED);
    }
    return file;
}

static uint8_t *read_file(const char *path, size_t *size) {
    FILE *file = open_file(path, "rb");
    long end = fseek(file, 0, SEEK_END) ? -1 : ftell(file);
    require(end >= 0 && end <= INT32_MAX, REFUSED, "a file is too large, or cannot be measured");
    *size = (size_t)end;
    uint8_t *data = allocate(*size, 1);
    rewind(file);
    require(fread(data, 1, *size, file) == *size, REFUSED, "a file cannot be read");
    fclose(file);
    return data;
}

static const char *numbered(const char *prefix, size_t number, const char *suffix) {
    static char path[4096];
    int length = snprintf(path, sizeof path, "%s%zu%s", prefix, number, suffix);
    require(length > 0 && (size_t)length < sizeof path, REFUSED, "a path is too long");
    return path;
}

static void read_input(const char *prefix, size_t number, Tensor *tensor) {
    size_t size;
    tensor->data = read_file(numbered(prefix, number, ""), &size);
    require(size == byte_count(&tensor->shape, tensor->width), REFUSED, "an input has the wrong size");
}

static void write_output(const char *prefix, size_t number, const Tensor *tensor) {
    size_t size = byte_count(&tensor->shape, tensor->width);
    require(tensor->data, REFUSED, "an output is never computed");
    FILE *file = open_file(numbered(prefix, number, ""), "wb");
    require(fwrite(tensor->data, 1, size, file) == size && !fclose(file), REFUSED, "an output cannot be written");

    /* Optional, but without it a wrong shape with the right number of elements goes unnoticed. */
    file = open_file(numbered(prefix, number, ".shape"), "w");
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        fprintf(file, axis ? ",%lld" : "%lld", (long long)tensor->shape.sizes[axis]);
    require(!fclose(file), REFUSED, "a shape cannot be written");
}

int main(int argc, char **argv) {
    require(argc == 4, REFUSED, "usage: driver MODEL INPUT_PREFIX OUTPUT_PREFIX");
    size_t size;
    const uint8_t *file = read_file(argv[1], &size);
    Graph graph = load_graph(file, size);

    for (size_t i = 0; i < graph.inputs.count; i++) read_input(argv[2], i, graph.inputs.at[i]);
    for (size_t i = 0; i < graph.operator_count; i++) run_operator(&graph.operators[i]);
    for (size_t i = 0; i < graph.outputs.count; i++) write_output(argv[3], i, graph.outputs.at[i]);
    return 0;
}
