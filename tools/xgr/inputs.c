#include "inputs.h"

#include <stdlib.h>

#include "convert.h"
#include "npy.h"
#include "report.h"
#include "session.h"

static bool allocate_set(size_t count, input_set* out) {
  *out = (input_set){calloc(count + 1, sizeof *out->arrays), calloc(count + 1, sizeof *out->tensors), 0};
  if (out->arrays == NULL || out->tensors == NULL) {
    return OUT_OF_MEMORY();
  }
  out->count = count;
  return true;
}

void inputs_free(input_set* inputs) {
  for (size_t i = 0; i < inputs->count; i++) {
    array_free(&inputs->arrays[i]);
  }
  free(inputs->arrays);
  free(inputs->tensors);
}

bool inputs_read(const xgr_method* method, const call_arguments* call, input_set* out) {
  if (!allocate_set(call->input_count, out)) {
    return false;
  }
  for (size_t i = 0; i < out->count; i++) {
    const xgr_dtype wanted = i < xgr_method_input_count(method) ? input_info(method, i).dtype : XGR_DTYPE_NONE;
    if (!npy_read(call->inputs[i], &out->arrays[i]) || !convert_input(call->inputs[i], wanted, &out->arrays[i])) {
      return false;
    }
    out->tensors[i] = array_tensor(&out->arrays[i]);
  }
  return true;
}

bool inputs_at_bounds(const xgr_method* method, input_set* out) {
  if (!allocate_set(xgr_method_input_count(method), out)) {
    return false;
  }
  for (size_t i = 0; i < out->count; i++) {
    const xgr_port_info port = input_info(method, i);
    array* input = &out->arrays[i];
    *input = (array){.dtype = port.dtype, .rank = port.rank};
    for (size_t d = 0; d < port.rank; d++) {
      const int64_t least = port.min_dims[d] > 1 ? port.min_dims[d] : 1;
      input->dims[d] = port.max_dims[d] >= 0 ? port.max_dims[d] : least;
      input->dim_order[d] = port.dim_order[d];
    }
    if (!array_measure(input)) {
      return FAIL("input %zu of method %s is too large at its upper bounds", i, xgr_method_name(method));
    }
    out->tensors[i] = array_tensor(input);
  }
  return true;
}

/* Uniform in [0, 1), from the high bits of a linear congruential generator. */
static double next_random(uint64_t* state) {
  *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return (double)(*state >> 40) * 0x1p-24;
}

/* Integers are 0 or 1. A lone one is likely to be a position in a cache, where only 0 is sure to fit. */
static void fill(const xgr_tensor* shape, void* data, uint64_t* random) {
  const size_t count = is_number(shape->dtype) ? tensor_count(shape) : 0;
  for (size_t i = 0; i < count; i++) {
    const double uniform = next_random(random);
    store_number(shape->dtype, data, i, is_float(shape->dtype) ? 2 * uniform - 1 : count > 1 && uniform < 0.5);
  }
}

static bool inputs_make_up(const xgr_method* method, input_set* out) {
  if (!inputs_at_bounds(method, out)) {
    return false;
  }
  uint64_t random = 1;
  for (size_t i = 0; i < out->count; i++) {
    if (!array_allocate(&out->arrays[i])) {
      return false;
    }
    out->tensors[i] = array_tensor(&out->arrays[i]);
    fill(&out->tensors[i], out->arrays[i].data, &random);
  }
  return true;
}

bool inputs_for_timing(xgr_instance* instance, const xgr_method* method, const arguments* parsed, input_set* out) {
  bool ok =
      parsed->calls[0].input_count > 0 ? inputs_read(method, &parsed->calls[0], out) : inputs_make_up(method, out);
  xgr_error error;
  for (size_t i = 0; ok && i < 64; i++) {
    if ((parsed->held_inputs >> i & 1U) != 0) {
      ok = i < out->count ? succeeded(xgr_instance_hold_input(instance, method, i, &out->tensors[i], &error), &error)
                          : FAIL("there is no input %zu to hold: there are %zu", i, out->count);
    }
  }
  return ok;
}
