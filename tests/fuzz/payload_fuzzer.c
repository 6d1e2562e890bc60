/* Any bytes as an XNNPACK or MLX payload, through xgr/backend.h. The last byte chooses the path. */
#include "backend/delegate/delegate.h"
#include "core/numbers.h"
#include "fuzz/fuzzer.h"

enum { MOST_ARGUMENTS = 40, MOST_WORK = 1 << 22 };

typedef struct call {
  xgr_argument arguments[MOST_ARGUMENTS];
  xgr_shape shapes[MOST_ARGUMENTS];
} call;

static void add_arguments(call* made, const xgr_bindings* bindings) {
  for (size_t i = 0; i < bindings->count; i++) {
    const xgr_delegate_port* port = &bindings->items[i].port;
    if (port->argument < MOST_ARGUMENTS && made->arguments[port->argument].data == NULL) {
      xgr_shape* shape = &made->shapes[port->argument];
      xgr_argument* argument = &made->arguments[port->argument];
      *shape = port->bounds;
      for (uint32_t d = 0; d < shape->rank; d++) {
        shape->dims[d] = shape->dims[d] != XGR_UNKNOWN ? shape->dims[d] : 3;
      }
      *argument = (xgr_argument){.dtype = port->dtype, .rank = shape->rank, .dims = shape->dims};
      argument->data = xgr_exercise_input(port->dtype, shape->dims, shape->rank, &argument->capacity);
    }
  }
}

static void execute(xgr_delegate* delegate) {
  call made = {0};
  xgr_error error = {""};
  add_arguments(&made, &delegate->inputs);
  add_arguments(&made, &delegate->outputs);
  for (int round = 0; round < 2; round++) {
    xgr_exercise_check(xgr_delegate_execute(delegate, made.arguments, MOST_ARGUMENTS, &error), &error);
    for (size_t i = 0; i < MOST_ARGUMENTS; i++) {
      made.shapes[i].dims[0] = (made.shapes[i].dims[0] + 1) / 2;
    }
  }
  for (size_t i = 0; i < MOST_ARGUMENTS; i++) {
    free(made.arguments[i].data);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  xgr_test_heap heap = xgr_exercise_begin();
  heap.limit = MOST_WORK; /* A delegate cannot be cancelled, so only its memory bounds its work. */
  const xgr_option specs[] = {{.key = "use_graph_runtime", .type = XGR_OPTION_BOOL, .number = 1},
                              {.key = "workspace_sharing_mode", .type = XGR_OPTION_INT, .number = 0},
                              xgr_exercise_setting(size > 0 ? data[size - 1] : 0)};
  const xgr_delegate_options options = {.struct_size = sizeof options,
                                        .allocator = xgr_test_allocator(&heap),
                                        .runtime_specs = specs,
                                        .runtime_spec_count = XGR_COUNT_OF(specs),
                                        .thread_count = 1};
  xgr_delegate* delegate = NULL;
  xgr_error error = {""};
  if (xgr_exercise_check(xgr_delegate_init(data, size, &options, &delegate, &error), &error)) {
    execute(delegate);
  }
  xgr_delegate_destroy(delegate);
  xgr_exercise_end(&heap);
  return 0;
}
