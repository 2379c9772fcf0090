/* A `pipe:` driver for graphs whose outputs are their inputs. The first byte of the first input chooses a misdeed. */
#ifdef SERIAL /* no POSIX, a small and unaligned heap, and one line for frames and prints alike */
#include <stdio.h>
#include <stdlib.h>
static void *small_heap(size_t bytes) { return bytes > 4096 ? NULL : (char *)malloc(bytes + 8) + 8; }
#define OPSIEVE_MALLOC(bytes) small_heap(bytes)
#define OPSIEVE_FREE(memory) free((char *)(memory) - 8)
#define OPSIEVE_READ(buffer, bytes) (fread(buffer, 1, bytes, stdin) == (bytes))
#define OPSIEVE_WRITE(buffer, bytes) (fwrite(buffer, 1, bytes, stdout) == (bytes) && !fflush(stdout))
#endif
#include "opsieve_driver.h"

static int loaded, crash_at_unload;
static char at_exit;
static void *volatile leaked;
static unsigned char resizes;

static opsieve_status load(const void *model, size_t bytes) {
    if (loaded++ || (uintptr_t)model % 16 || !bytes) abort();
    resizes = 0;
    return opsieve_ran();
}

static void unload(void) {
    if (crash_at_unload == 2) exit(77);
    if (!loaded-- || crash_at_unload) abort();
}

static opsieve_status resize(size_t input, int rank, const int32_t *shape) {
    resizes = (unsigned char)(100 * input + 10 * (size_t)rank + (size_t)shape[0]);
    return opsieve_ran();
}

static opsieve_status invoke(const opsieve_array *inputs, size_t count, opsieve_array *outputs, size_t output_count) {
    size_t i;
    for (i = 0; i < count && i < output_count; i++) outputs[i] = inputs[i];
    if ((uintptr_t)inputs[0].data % 16) abort();
    switch (*(const char *)inputs[0].data) {
    case 'p': printf("some chatter\n"); return opsieve_refused("no");
    case 'P': for (i = 0; i < 20000; i++) fprintf(stderr, "much chatter\n"); break;
    case 'u': return opsieve_unsupported("not yet");
    case 'e': fprintf(stderr, "giving up\n"); exit(77);
    case '0': exit(0);
    case 'a': abort();
    case 'd': crash_at_unload = 1; break;
    case 'D': crash_at_unload = 2; break;
    case 'h': for (;;) continue;
    case 'n': outputs[1].rank = -1; break;
    case 'b': outputs[1].bytes--; break;
    case 's': outputs[1].shape[0]++; break;
    case 'r': outputs[0].data = &resizes; break;
    case 'w': ((char *)(uintptr_t)inputs[1].data)[5]++; break;
    case 'l': for (i = 0; i < 100; i++) leaked = malloc(40); break;
    case '3': case 'i': at_exit = *(const char *)inputs[0].data; break;
    default: break;
    }
    return opsieve_ran();
}

static opsieve_status gradients(const opsieve_array *inputs, size_t count, const opsieve_array *given,
                                size_t output_count, opsieve_array *results) {
    (void)inputs;
    results[count - 1] = given[output_count - 1];
    return opsieve_ran();
}

#ifdef SERIAL
const opsieve_driver opsieve_runtime = {NULL, load, invoke, unload, NULL, NULL};
int main(void) { return (void)resize, (void)gradients, printf("booting\n"), opsieve_serve(&opsieve_runtime); }
#else
const opsieve_driver opsieve_runtime = {"7.1", load, invoke, unload, resize, gradients};
int main(void) {
    opsieve_serve(&opsieve_runtime);
    while (at_exit == 'i') pause();
    return at_exit ? fprintf(stderr, "a thread is left\n"), 3 : 0;
}
#endif
