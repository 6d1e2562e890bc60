#include "support/exercise.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/limits.h"
#include "core/numbers.h"
#include "xgr/inspect.h"

enum {
  HEAP_LIMIT = 64 << 20,
  LARGEST_TENSOR = 1 << 20,
  MOST_INPUTS = 16,
  MOST_METHODS = 8,
  WORK_OF_A_STEP = 1000,
  MOST_WORK = 4 << 20 /* Bytes and multiply-adds, in one program's runs. */
};

static void require(bool holds, const char* what) {
  if (!holds) {
    fprintf(stderr, "broken promise: %s\n", what);
    abort();
  }
}

xgr_test_heap xgr_exercise_begin(void) {
  xgr_test_heap_of_xnnpack()->limit = HEAP_LIMIT;
  return (xgr_test_heap){.limit = HEAP_LIMIT};
}

void xgr_exercise_end(const xgr_test_heap* heap) { require(heap->live_blocks == 0, "nothing leaks"); }

bool xgr_exercise_check(xgr_status status, const xgr_error* error) {
  require(status == XGR_OK || error->message[0] != '\0', "a failure has a message");
  require(status != XGR_INTERNAL, error->message);
  return status == XGR_OK;
}

xgr_option xgr_exercise_setting(size_t choice) {
  static const char* const keys[] = {"force_in_tree_kernel", "prefer_in_tree_kernel", "use_graph_runtime"};
  choice %= XGR_COUNT_OF(keys);
  return (xgr_option){.key = keys[choice], .type = XGR_OPTION_BOOL, .number = choice == 0};
}

void* xgr_exercise_input(xgr_dtype dtype, const int64_t* dims, size_t rank, size_t* out_size) {
  size_t size = xgr_dtype_size(dtype);
  for (size_t d = 0; d < rank; d++) {
    if (!xgr_multiply_sizes(size, (size_t)dims[d], &size) || size > LARGEST_TENSOR) {
      return NULL;
    }
  }
  /* XNNPACK may read past the end, within the page. */
  uint8_t* data = calloc(size + XGR_OVERREAD, 1);
  for (size_t i = 0; data != NULL && size > 0 && i < size / xgr_dtype_size(dtype); i++) {
    if (dtype == XGR_FLOAT32) {
      memcpy(data + 4 * i, &(float){(float)(i * 7 % 11) / 4 - 1}, 4);
    } else {
      data[i * xgr_dtype_size(dtype)] = i % 3 != 1;
    }
  }
  *out_size = size;
  return data;
}

typedef struct budget {
  xgr_instance* instance;
  uint64_t work;
} budget;

/* A damaged size can make a valid model that is merely slow. */
static void spend(void* context, const xgr_step_info* step) {
  budget* self = context;
  self->work +=
      WORK_OF_A_STEP + xgr_min_size(step->multiply_adds, MOST_WORK) + xgr_min_size(step->bytes_touched, MOST_WORK);
  if (self->work > MOST_WORK) {
    xgr_instance_cancel(self->instance);
  }
}

static void read_outputs(const xgr_instance* instance, const xgr_method* method) {
  for (size_t i = 0; i < xgr_method_output_count(method); i++) {
    xgr_tensor output;
    xgr_error error = {""};
    require(xgr_instance_output(instance, method, i, &output, &error) == XGR_OK, error.message);
    if (output.size > 0) {
      const volatile uint8_t* bytes = output.data;
      (void)(bytes[0] + bytes[output.size - 1]);
    }
  }
}

static bool run(xgr_instance* instance, const xgr_method* method, bool at_bounds) {
  const size_t count = xgr_min_size(xgr_method_input_count(method), MOST_INPUTS);
  xgr_tensor inputs[MOST_INPUTS] = {0};
  int64_t dims[MOST_INPUTS][XGR_MAX_RANK];
  xgr_error error = {""};
  for (size_t i = 0; i < count; i++) {
    xgr_port_info port = {.struct_size = sizeof port};
    require(xgr_method_input_info(method, i, &port, &error) == XGR_OK, error.message);
    for (size_t d = 0; d < port.rank; d++) {
      dims[i][d] = at_bounds && port.max_dims[d] >= 0
                       ? port.max_dims[d]
                       : xgr_max_int(port.min_dims[d], at_bounds ? 3 : port.max_dims[d] != 0);
    }
    inputs[i] = (xgr_tensor){.dtype = port.dtype, .rank = port.rank, .dims = dims[i]};
    inputs[i].data = xgr_exercise_input(port.dtype, dims[i], port.rank, &inputs[i].size);
  }
  const bool ok = xgr_exercise_check(xgr_instance_run(instance, method, inputs, count, &error), &error);
  if (ok) {
    read_outputs(instance, method);
  }
  for (size_t i = 0; i < count; i++) {
    free((void*)inputs[i].data);
  }
  return ok;
}

bool xgr_exercise_program(xgr_program* program) {
  const xgr_instance_options options = {.struct_size = sizeof options, .thread_count = 1, .arena_limit = MOST_WORK};
  budget spent = {0};
  const xgr_observation observation = {sizeof observation, true, {&spent, spend, NULL}};
  xgr_error error = {""};
  bool has_run = false;
  if (xgr_exercise_check(xgr_instance_create(program, &options, &spent.instance, &error), &error)) {
    require(xgr_instance_observe(spent.instance, &observation, &error) == XGR_OK, error.message);
    for (size_t i = 0; i < xgr_min_size(xgr_program_method_count(program), MOST_METHODS); i++) {
      has_run |= run(spent.instance, xgr_program_method(program, i), true);
      has_run |= run(spent.instance, xgr_program_method(program, i), false);
    }
  }
  xgr_instance_destroy(spent.instance);
  xgr_program_destroy(program);
  return has_run;
}

bool xgr_exercise_pte(xgr_bytes model, xgr_bytes weights, xgr_option setting) {
  xgr_test_heap heap = xgr_exercise_begin();
  const xgr_program_options options = {.struct_size = sizeof options,
                                       .allocator = xgr_test_allocator(&heap),
                                       .data = &(xgr_data_source){NULL, weights.data, weights.size},
                                       .data_count = weights.data != NULL,
                                       .options = &setting,
                                       .option_count = 1};
  xgr_program* program = NULL;
  xgr_error error = {""};
  const bool has_run =
      xgr_exercise_check(xgr_program_load_memory(model.data, model.size, &options, &program, &error), &error) &&
      xgr_exercise_program(program);
  xgr_exercise_end(&heap);
  return has_run;
}
