/* A runtime for examples/cortex-m whose output is its input. The input's first byte chooses a fault. */
#include <assert.h>

#include "opsieve_driver.h"

static volatile int zero;
static char *volatile wild = (char *)0x70000000;

static opsieve_status load(const void *model, size_t bytes) { return (void)model, (void)bytes, opsieve_ran(); }

static void unload(void) {}

static int descend(int depth) { return zero ? 0 : descend(depth + 1) + zero; }

static opsieve_status invoke(const opsieve_array *inputs, size_t count, opsieve_array *outputs, size_t output_count) {
    (void)count, (void)output_count;
    outputs[0] = inputs[0];
    switch (*(const char *)inputs[0].data) {
    case 'n': zero = *(volatile int *)zero; break;
    case 'w': *wild = 1; break;
    case 'm': memset(wild, 0, (size_t)zero + 100); break;
    case 'j': ((void (*)(void))zero)(); break;
    case 'd': zero = 7 / zero; break;
    case 'u': __builtin_trap();
    case 'a': abort();
    case 'A': assert(zero); break;
    case 's': descend(0); break;
    case 'o': outputs[0].data = wild; break;
    default: break;
    }
    return opsieve_ran();
}

const opsieve_driver opsieve_runtime = {"1.0", load, invoke, unload, NULL, NULL};
