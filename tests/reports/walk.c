/* Prints all that cases.h holds, and checks what only C can. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cases.h"
#include "cases.h"

static void dump(const unsigned char *data, size_t bytes) {
    size_t i;
    assert(data && (uintptr_t)data % 16 == 0);
    for (i = 0; i < bytes; i++) printf("%02x", data[i]);
    printf("\n");
}

static void dump_tensors(const opsieve_tensor *tensors, size_t count) {
    size_t i, axis;
    for (i = 0; i < count; i++) {
        printf("%d ", (int)tensors[i].dtype);
        for (axis = 0; axis < tensors[i].rank; axis++) printf("%d,", (int)tensors[i].shape[axis]);
        dump(tensors[i].data, tensors[i].bytes);
    }
}

/* Whether the tensor still matches with the sign of its last element changed. */
static int matches_negated(const opsieve_tensor *tensor) {
    unsigned char *copy = (unsigned char *)malloc(tensor->bytes);
    int matches;
    memcpy(copy, tensor->data, tensor->bytes);
    assert(opsieve_matches(tensor, copy, tensor->bytes) && !opsieve_matches(tensor, copy, tensor->bytes - 1));
    copy[tensor->bytes - 1] ^= 0x80;
    matches = opsieve_matches(tensor, copy, tensor->bytes);
    free(copy);
    return matches;
}

int main(void) {
    const opsieve_case *c;
    for (c = opsieve_cases; c->name; c++) {
        printf("%s %d %d\n", c->name, c->must_refuse, c->may_refuse);
        dump(c->model, c->model_bytes);
        dump_tensors(c->inputs, c->input_count);
        dump_tensors(c->expected, c->expected_count);
        if (c->expected_count && c->expected[0].bytes) printf("%d\n", matches_negated(c->expected));
    }
    assert(c - opsieve_cases == OPSIEVE_CASE_COUNT);
    return 0;
}
