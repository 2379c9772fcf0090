/* An external delegate for float32 NEG and ABS. It declares as much of LiteRT's C API as it needs.
 *
 *   bug=tail      leaves the last element of a long tensor as it was given
 *   bug=prepare   takes a matrix, and then fails to prepare it
 *   bug=threads   adds the number of threads beyond the first
 *   dynamic=yes   tells LiteRT that it can handle dynamic tensors
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { OK = 0, ERROR = 1, FLOAT32 = 1, NEG = 59, ABS = 101, ALLOW_DYNAMIC_TENSORS = 1 };

typedef struct Context Context;
typedef struct { int size, data[]; } Ints;
typedef struct { Ints *inputs, *outputs, *intermediates, *temporaries; void *user_data; } Node;

typedef struct {
  int type;
  float *data;
  Ints *dims;
  float scale;
  int32_t zero_point;
  int allocation_type;
  size_t bytes;
  const void *allocation, *name, *delegate;
  int buffer_handle;
  bool is_stale, is_variable;
  struct { int type; void *params; } quantization;
  const void *sparsity, *dims_signature;
} Tensor;

typedef struct Delegate {
  void *data;
  int (*prepare)(Context *, struct Delegate *);
  void (*buffer_handle_callbacks[3])(void);
  int64_t flags;
  void *opaque_builder;
} Delegate;

typedef struct { Delegate *delegate; Ints *nodes; } Partition;

typedef struct {
  void *(*init)(Context *, const char *, size_t);
  void (*free)(Context *, void *);
  int (*prepare)(Context *, Node *);
  int (*invoke)(Context *, Node *);
  void (*profiling_string)(void);
  int32_t builtin_code;
  const char *custom_name;
  int version;
  void *external;
  void (*async_kernel)(void);
  uint64_t inplace;
} Registration;

struct Context {
  size_t tensor_count;
  int (*execution_plan)(Context *, Ints **);
  Tensor *tensors;
  void *impl;
  int (*resize)(Context *, Tensor *, Ints *);
  void (*report)(Context *, const char *, ...);
  void (*add_tensors)(void);
  int (*node)(Context *, int, Node **, Registration **);
  int (*replace)(Context *, Registration, const Ints *, Delegate *);
  int threads;
};

typedef enum { NO_BUG, TAIL, PREPARE, THREADS } Bug;
typedef struct { Delegate delegate; Bug bug; int kernels; } Toy;
typedef struct { Toy *toy; int count; struct { int code, input, output; } steps[]; } Kernel;

static Ints *new_ints(int size) {
  Ints *ints = malloc(sizeof *ints + size * sizeof(int));
  ints->size = size;
  return ints;
}

static void *init_kernel(Context *context, const char *buffer, size_t length) {
  const Partition *partition = (const Partition *)buffer;
  Kernel *kernel = malloc(sizeof *kernel + partition->nodes->size * sizeof kernel->steps[0]);
  (void)length;
  kernel->toy = partition->delegate->data;
  kernel->toy->kernels++;
  kernel->count = partition->nodes->size;
  for (int i = 0; i < kernel->count; i++) {
    Node *node;
    Registration *registration;
    context->node(context, partition->nodes->data[i], &node, &registration);
    kernel->steps[i].code = registration->builtin_code;
    kernel->steps[i].input = node->inputs->data[0];
    kernel->steps[i].output = node->outputs->data[0];
  }
  return kernel;
}

static void free_kernel(Context *context, void *kernel) {
  (void)context;
  ((Kernel *)kernel)->toy->kernels--;
  free(kernel);
}

static int prepare_kernel(Context *context, Node *node) {
  Kernel *kernel = node->user_data;
  /* As temporaries, the tensors between the steps get memory too. */
  free(node->temporaries);
  node->temporaries = new_ints(kernel->count);
  node->temporaries->size = 0;
  for (int i = 0; i < kernel->count; i++) {
    const Ints *dims = context->tensors[kernel->steps[i].input].dims;
    int output = kernel->steps[i].output;
    bool is_inner = true;
    if (kernel->toy->bug == PREPARE && dims->size == 2) {
      context->report(context, "toy: no matrices");
      return ERROR;
    }
    Ints *copy = memcpy(new_ints(dims->size), dims, sizeof *dims + dims->size * sizeof(int));
    if (context->resize(context, &context->tensors[output], copy)) return ERROR;
    for (int j = 0; j < node->outputs->size; j++) is_inner &= node->outputs->data[j] != output;
    if (is_inner) node->temporaries->data[node->temporaries->size++] = output;
  }
  return OK;
}

static int invoke_kernel(Context *context, Node *node) {
  Kernel *kernel = node->user_data;
  for (int i = 0; i < kernel->count; i++) {
    const Tensor *x = &context->tensors[kernel->steps[i].input];
    Tensor *y = &context->tensors[kernel->steps[i].output];
    size_t count = x->bytes / sizeof(float);
    for (size_t j = 0; j < count; j++) {
      y->data[j] = kernel->steps[i].code == NEG ? -x->data[j] : __builtin_fabsf(x->data[j]);
      if (kernel->toy->bug == THREADS && context->threads > 1) y->data[j] += context->threads - 1;
    }
    if (kernel->toy->bug == TAIL && count > 4) y->data[count - 1] = x->data[count - 1];
  }
  return OK;
}

static bool is_supported(Context *context, int index) {
  Node *node;
  Registration *registration;
  context->node(context, index, &node, &registration);
  return (registration->builtin_code == NEG || registration->builtin_code == ABS) && node->inputs->size == 1 &&
         node->outputs->size == 1 && node->inputs->data[0] >= 0 &&
         context->tensors[node->inputs->data[0]].type == FLOAT32 &&
         context->tensors[node->outputs->data[0]].type == FLOAT32;
}

static int take_nodes(Context *context, Delegate *delegate) {
  Registration kernel = {.init = init_kernel, .free = free_kernel, .prepare = prepare_kernel,
                         .invoke = invoke_kernel, .custom_name = "toy", .version = 1};
  Ints *plan;
  if (context->execution_plan(context, &plan)) return ERROR;
  Ints *taken = new_ints(plan->size);
  taken->size = 0;
  for (int i = 0; i < plan->size; i++)
    if (is_supported(context, plan->data[i])) taken->data[taken->size++] = plan->data[i];
  int status = context->replace(context, kernel, taken, delegate);
  free(taken);
  return status;
}

Delegate *tflite_plugin_create_delegate(char **keys, char **values, size_t count, void (*report)(const char *)) {
  Toy *toy = calloc(1, sizeof *toy);
  toy->delegate.data = toy;
  toy->delegate.prepare = take_nodes;
  for (size_t i = 0; i < count; i++) {
    bool is_bug = !strcmp(keys[i], "bug");
    if (is_bug && !strcmp(values[i], "tail")) toy->bug = TAIL;
    else if (is_bug && !strcmp(values[i], "prepare")) toy->bug = PREPARE;
    else if (is_bug && !strcmp(values[i], "threads")) toy->bug = THREADS;
    else if (!strcmp(keys[i], "dynamic")) toy->delegate.flags = ALLOW_DYNAMIC_TENSORS;
    else {
      report("toy: unknown option");
      free(toy);
      return NULL;
    }
  }
  return &toy->delegate;
}

void tflite_plugin_destroy_delegate(Delegate *delegate) {
  if (delegate && ((Toy *)delegate->data)->kernels) abort(); /* it must outlive them */
  free(delegate);
}
