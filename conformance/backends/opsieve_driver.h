/* opsieve's persistent driver protocol. C99 and C++; it needs no other file.
 *
 * Fill in an opsieve_driver with your runtime's calls, and hand it over:
 *
 *     const opsieve_driver opsieve_runtime = {"1.0", load, invoke, unload, NULL, NULL};
 *     int main(void) { return opsieve_serve(&opsieve_runtime); }
 *
 * Then: opsieve doctor -b pipe:./driver, or pipe+circle: for Circle files.
 *
 * It talks on standard input and output, and sends whatever else is printed to standard error. Without POSIX, define
 * OPSIEVE_READ(buffer, bytes) and OPSIEVE_WRITE(buffer, bytes) first. They block until all has gone, and give 0 if the
 * link has ended. OPSIEVE_MALLOC(bytes) and OPSIEVE_FREE(memory) may be defined likewise.
 * On a board, have the fault handler call opsieve_report_fault(), or a fault will look like a hang. So will a large case
 * on a slow link: define OPSIEVE_MAX_KIB, and a model or an invocation that is larger counts as unsupported. */
#ifndef OPSIEVE_DRIVER_H
#define OPSIEVE_DRIVER_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define OPSIEVE_MAX_RANK 16

/* Elements are little-endian, in row-major order, and of the type that the model declares. */
typedef struct {
    const void *data; /* an input's is aligned to 16 bytes, and lasts until the reply has been sent */
    size_t bytes;     /* not elements */
    int rank;         /* -1 if unknown; then only the byte count of an output is checked */
    int32_t shape[OPSIEVE_MAX_RANK];
} opsieve_array;

typedef enum { OPSIEVE_RAN, OPSIEVE_REFUSED, OPSIEVE_UNSUPPORTED } opsieve_code;

typedef struct {
    opsieve_code code;
    const char *message; /* it must outlast the callback */
} opsieve_status;

static inline opsieve_status opsieve_status_of(opsieve_code code, const char *message) {
    opsieve_status status;
    status.code = code;
    status.message = message;
    return status;
}

static inline opsieve_status opsieve_ran(void) { return opsieve_status_of(OPSIEVE_RAN, ""); }

/* The runtime reported an error. That is right for an invalid model, and a finding for a valid one. */
static inline opsieve_status opsieve_refused(const char *why) { return opsieve_status_of(OPSIEVE_REFUSED, why); }

/* The runtime does not implement this. It is never a finding, and never a pass. */
static inline opsieve_status opsieve_unsupported(const char *why) {
    return opsieve_status_of(OPSIEVE_UNSUPPORTED, why);
}

/* One model is loaded at a time. What a callback puts into an array must last until the next callback. */
typedef struct {
    const char *version; /* of the runtime; may be NULL */

    /* The bytes are aligned to 16, and last until unload returns. */
    opsieve_status (*load)(const void *model, size_t bytes);

    /* Fills in each output. It may be called several times for one model. */
    opsieve_status (*invoke)(const opsieve_array *inputs, size_t input_count, opsieve_array *outputs, size_t output_count);

    /* Called once after each load, also one that failed. */
    void (*unload)(void);

    /* Optional. Called before invoke for each input whose shape changes. Outputs must then have their ranks. */
    opsieve_status (*resize)(size_t input, int rank, const int32_t *shape);

    /* Optional. Runs forwards and backwards, and fills in the gradient of each floating-point input, at its place. */
    opsieve_status (*gradients)(const opsieve_array *inputs, size_t input_count, const opsieve_array *output_gradients,
                                size_t output_count, opsieve_array *input_gradients);
} opsieve_driver;

/* Define your driver under this name, and the tests of `opsieve export --gtest` can link with it. */
#ifdef __cplusplus
extern "C" const opsieve_driver opsieve_runtime;
#else
extern const opsieve_driver opsieve_runtime;
#endif

/* What follows is opsieve_serve() and its parts. */

#ifndef OPSIEVE_MALLOC
#include <stdlib.h>
#define OPSIEVE_MALLOC(bytes) malloc(bytes)
#define OPSIEVE_FREE(memory) free(memory)
#endif

#ifndef OPSIEVE_MAX_KIB
#define OPSIEVE_MAX_KIB 0 /* no limit */
#endif

#ifndef OPSIEVE_READ
#include <stdio.h>
#include <unistd.h>
#define OPSIEVE_POSIX
#endif

enum { OPSIEVE_HELLO_, OPSIEVE_LOAD_, OPSIEVE_RESIZE_, OPSIEVE_INVOKE_, OPSIEVE_GRADIENTS_, OPSIEVE_UNLOAD_ };
enum { OPSIEVE_PROTOCOL_ = 1, OPSIEVE_DAMAGED_ = 3, OPSIEVE_OVERWROTE_ = 4, OPSIEVE_FAULT_ = 5 };
#define OPSIEVE_MAGIC_ 0x76736FF0u

typedef struct {
    int descriptor, ended;
    uint32_t low, high; /* the two sums of Adler-32 */
    size_t used;
    unsigned char pending[256];
} opsieve_link_;

typedef struct {
    uint32_t kind, number, count;
    opsieve_array *arrays;
    void **blocks; /* the memory of each array */
    int damaged, too_large;
} opsieve_request_;

static inline void opsieve_start_sum_(opsieve_link_ *link) {
    link->low = 1;
    link->high = 0;
}

static inline void opsieve_sum_(opsieve_link_ *link, unsigned char byte) {
    link->low = (link->low + byte) % 65521u;
    link->high = (link->high + link->low) % 65521u;
}

static inline void opsieve_get_(opsieve_link_ *link, unsigned char *data, size_t bytes) {
    size_t at;
#ifdef OPSIEVE_POSIX
    if (!link->ended && fread(data, 1, bytes, stdin) != bytes) link->ended = 1;
#else
    if (!link->ended && bytes && !(OPSIEVE_READ(data, bytes))) link->ended = 1;
#endif
    if (link->ended) memset(data, 0, bytes);
    for (at = 0; at < bytes; at++) opsieve_sum_(link, data[at]);
}

static inline uint32_t opsieve_get_number_(opsieve_link_ *link) {
    unsigned char b[4];
    opsieve_get_(link, b, 4);
    return (uint32_t)b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
}

static inline void opsieve_flush_(opsieve_link_ *link) {
#ifdef OPSIEVE_POSIX
    /* So few bytes go into a pipe at once. */
    if (write(link->descriptor, link->pending, link->used) != (long)link->used) link->ended = 1;
#else
    if (!(OPSIEVE_WRITE(link->pending, link->used))) link->ended = 1;
#endif
    link->used = 0;
}

static inline void opsieve_put_(opsieve_link_ *link, const void *data, size_t bytes) {
    size_t at;
    for (at = 0; at < bytes; at++) {
        unsigned char byte = ((const unsigned char *)data)[at];
        if (link->used == sizeof link->pending) opsieve_flush_(link);
        link->pending[link->used++] = byte;
        opsieve_sum_(link, byte);
    }
}

static inline void opsieve_put_number_(opsieve_link_ *link, uint32_t number) {
    unsigned char b[4];
    int i;
    for (i = 0; i < 4; i++) b[i] = (unsigned char)(number >> 8 * i);
    opsieve_put_(link, b, 4);
}

static inline void opsieve_reply_(opsieve_link_ *link, uint32_t kind, uint32_t number, const opsieve_array *arrays,
                                  size_t count) {
    size_t i;
    int axis;
    opsieve_put_number_(link, OPSIEVE_MAGIC_);
    opsieve_start_sum_(link);
    opsieve_put_number_(link, kind);
    opsieve_put_number_(link, number);
    opsieve_put_number_(link, (uint32_t)count);
    for (i = 0; i < count; i++) {
        int rank = arrays[i].rank < 0 || arrays[i].rank > OPSIEVE_MAX_RANK ? -1 : arrays[i].rank;
        opsieve_put_number_(link, (uint32_t)rank);
        for (axis = 0; axis < rank; axis++) opsieve_put_number_(link, (uint32_t)arrays[i].shape[axis]);
        opsieve_put_number_(link, (uint32_t)arrays[i].bytes);
        opsieve_put_(link, arrays[i].data, arrays[i].bytes);
    }
    opsieve_put_number_(link, link->high << 16 | link->low);
    opsieve_flush_(link);
}

static inline opsieve_array opsieve_bytes_(const void *data, size_t bytes) {
    opsieve_array array;
    memset(&array, 0, sizeof array);
    array.data = data;
    array.bytes = bytes;
    array.rank = -1;
    return array;
}

static inline void opsieve_reply_text_(opsieve_link_ *link, uint32_t kind, uint32_t number, const char *text) {
    opsieve_array array = opsieve_bytes_(text, text ? strlen(text) : 0);
    opsieve_reply_(link, kind, number, &array, 1);
}

/* Of the exact size where that comes aligned, so that a sanitizer sees any read past the end. */
static inline unsigned char *opsieve_aligned_(size_t bytes, void **block) {
    *block = OPSIEVE_MALLOC(bytes ? bytes : 1);
    if ((uintptr_t)*block % 16) {
        OPSIEVE_FREE(*block);
        *block = bytes + 15 < bytes ? NULL : OPSIEVE_MALLOC(bytes + 15);
    }
    return *block ? (unsigned char *)*block + (16 - (uintptr_t)*block % 16) % 16 : NULL;
}

static inline opsieve_array *opsieve_new_arrays_(size_t count) {
    opsieve_array *arrays = count >> 20 ? NULL : (opsieve_array *)OPSIEVE_MALLOC((count + 1) * sizeof *arrays);
    size_t i;
    for (i = 0; arrays && i < count; i++) arrays[i] = opsieve_bytes_(NULL, 0);
    return arrays;
}

static inline void opsieve_get_array_(opsieve_link_ *link, opsieve_request_ *request, size_t position) {
    opsieve_array array;
    unsigned char *data = NULL, skipped;
    size_t at;
    int axis;
    memset(&array, 0, sizeof array);
    array.rank = (int)(int32_t)opsieve_get_number_(link);
    if (array.rank > OPSIEVE_MAX_RANK) request->damaged = 1;
    for (axis = 0; axis < array.rank && !request->damaged; axis++) array.shape[axis] = (int32_t)opsieve_get_number_(link);
    array.bytes = request->damaged ? 0 : opsieve_get_number_(link);
    if (!request->too_large) data = opsieve_aligned_(array.bytes, &request->blocks[position]);
    if (data) {
        opsieve_get_(link, data, array.bytes);
        array.data = data;
        request->arrays[position] = array;
    } else {
        request->too_large = 1;
        for (at = 0; at < array.bytes && !link->ended; at++) opsieve_get_(link, &skipped, 1);
    }
}

static inline opsieve_request_ opsieve_get_request_(opsieve_link_ *link) {
    opsieve_request_ request;
    uint32_t last = 0, sum, i;
    unsigned char byte;
    memset(&request, 0, sizeof request);
    while (last != OPSIEVE_MAGIC_ && !link->ended) {
        opsieve_get_(link, &byte, 1);
        last = last >> 8 | (uint32_t)byte << 24;
    }
    opsieve_start_sum_(link);
    request.kind = opsieve_get_number_(link);
    request.number = opsieve_get_number_(link);
    request.count = opsieve_get_number_(link);
    request.arrays = opsieve_new_arrays_(request.count);
    if (request.arrays) request.blocks = (void **)OPSIEVE_MALLOC((request.count + 1) * sizeof(void *));
    for (i = 0; request.blocks && i < request.count; i++) request.blocks[i] = NULL;
    request.too_large = !request.blocks;
    for (i = 0; i < request.count && !request.damaged && !link->ended; i++) opsieve_get_array_(link, &request, i);
    sum = link->high << 16 | link->low;
    if (!request.damaged) request.damaged = opsieve_get_number_(link) != sum;
    return request;
}

static inline void opsieve_free_request_(opsieve_request_ *request) {
    uint32_t i;
    for (i = 0; request->blocks && i < request->count; i++)
        if (request->blocks[i]) OPSIEVE_FREE(request->blocks[i]);
    if (request->blocks) OPSIEVE_FREE(request->blocks);
    if (request->arrays) OPSIEVE_FREE(request->arrays);
}

static inline uint32_t opsieve_hash_(const opsieve_array *array) {
    uint32_t hash = 0;
    size_t at;
    for (at = 0; at < array->bytes; at++) hash = hash * 16777619u + ((const unsigned char *)array->data)[at];
    return hash;
}

/* A wild output must fault before its reply begins, since a fault cannot be reported inside another frame. */
static inline void opsieve_touch_(const opsieve_array *arrays, size_t count) {
    size_t i, at;
    for (i = 0; i < count; i++)
        for (at = 0; at < arrays[i].bytes; at++) {
            unsigned char byte = ((const volatile unsigned char *)arrays[i].data)[at];
            (void)byte;
        }
}

/* INVOKE's number is that of the outputs, and GRADIENTS's that of the inputs: the arrays that go back. */
static inline void opsieve_compute_(opsieve_link_ *link, const opsieve_driver *driver, const opsieve_request_ *request) {
    size_t count = request->number;
    uint32_t i, *hashes = (uint32_t *)OPSIEVE_MALLOC((request->count + 1) * sizeof *hashes);
    opsieve_array *given = request->arrays, *results = hashes ? opsieve_new_arrays_(count) : NULL;
    opsieve_status status = opsieve_unsupported("the driver is out of memory");
    for (i = 0; results && i < request->count; i++) hashes[i] = opsieve_hash_(&given[i]);
    if (results && request->kind == OPSIEVE_INVOKE_) status = driver->invoke(given, request->count, results, count);
    else if (results) status = driver->gradients(given, count, given + count, request->count - count, results);
    for (i = 0; results && i < request->count && hashes[i] == opsieve_hash_(&given[i]);) i++;
#ifndef OPSIEVE_POSIX
    if (status.code == OPSIEVE_RAN) opsieve_touch_(results, count);
#endif
    if (status.code != OPSIEVE_RAN) opsieve_reply_text_(link, status.code, 0, status.message);
    else if (i < request->count) opsieve_reply_text_(link, OPSIEVE_OVERWROTE_, i, "");
    else opsieve_reply_(link, OPSIEVE_RAN, 0, results, count);
    if (hashes) OPSIEVE_FREE(hashes);
    if (results) OPSIEVE_FREE(results);
}

/* Answers requests until the link ends, and then returns 0. */
static inline int opsieve_serve(const opsieve_driver *driver) {
    opsieve_link_ link;
    void *model = NULL;
    memset(&link, 0, sizeof link);
#ifdef OPSIEVE_POSIX
    fflush(stdout);
    link.descriptor = dup(1);
    dup2(2, 1);
    setvbuf(stdout, NULL, _IONBF, 0);
#endif
    while (!link.ended) {
        opsieve_request_ request = opsieve_get_request_(&link);
        opsieve_status status = opsieve_ran();
        uint32_t kind = request.kind, abilities = 0;
        int is_whole = !link.ended && !request.damaged;
        if (model && (link.ended || (is_whole && (kind == OPSIEVE_UNLOAD_ || kind <= OPSIEVE_LOAD_)))) {
            driver->unload();
            OPSIEVE_FREE(model);
            model = NULL;
        }
        if (!is_whole) {
            if (!link.ended) opsieve_reply_text_(&link, OPSIEVE_DAMAGED_, 0, "");
        } else if (!request.too_large && model &&
                   (kind == OPSIEVE_INVOKE_ ||
                    (kind == OPSIEVE_GRADIENTS_ && driver->gradients && request.number <= request.count))) {
            opsieve_compute_(&link, driver, &request);
        } else {
            if (request.too_large && kind != OPSIEVE_UNLOAD_) {
                status = opsieve_unsupported("the driver is out of memory");
            } else if (kind == OPSIEVE_HELLO_ && request.number == OPSIEVE_PROTOCOL_) {
                status.message = driver->version;
                abilities = (driver->resize ? 1u : 0u) | (driver->gradients ? 2u : 0u) | (uint32_t)(OPSIEVE_MAX_KIB) << 8;
            } else if (kind == OPSIEVE_LOAD_ && request.count == 1) {
                model = request.blocks[0];
                request.blocks[0] = NULL;
                status = driver->load(request.arrays[0].data, request.arrays[0].bytes);
            } else if (kind == OPSIEVE_RESIZE_ && request.count == 1 && model && driver->resize) {
                status = driver->resize(request.number, request.arrays[0].rank, request.arrays[0].shape);
            } else if (kind != OPSIEVE_UNLOAD_) {
                status = opsieve_unsupported("this driver does not know the request");
            }
            opsieve_reply_text_(&link, status.code, abilities, status.message);
        }
        opsieve_free_request_(&request);
    }
    if (model) {
        driver->unload();
        OPSIEVE_FREE(model);
    }
    return 0;
}

#ifndef OPSIEVE_POSIX
/* The settings `refused` and `unsupported` can match the text of an abort, and of no other fault. */
typedef enum { OPSIEVE_OTHER_FAULT, OPSIEVE_BAD_ACCESS, OPSIEVE_ABORT } opsieve_fault;

/* Reports the current case as a crash. It allocates nothing. opsieve then ends the command and starts it again.
 * `pc` and `caller` are addresses in the faulting instruction and in the call that led there; 0 if unknown. */
static inline void opsieve_report_fault(opsieve_fault fault, const char *text, uintptr_t pc, uintptr_t caller) {
    opsieve_link_ link;
    opsieve_array parts[3];
    memset(&link, 0, sizeof link);
    parts[0] = opsieve_bytes_(text, strlen(text));
    parts[1] = opsieve_bytes_(&pc, sizeof pc);
    parts[2] = opsieve_bytes_(&caller, sizeof caller);
    opsieve_reply_(&link, OPSIEVE_FAULT_, (uint32_t)fault, parts, 3);
}
#endif

#endif
