/* The calls that xgr.js makes. They take and give only numbers and text, so that it knows no struct's layout. One that
 * fails gives false or NULL, and leaves the reason for xgr_web_error. */

#include <emscripten.h>
#include <stdlib.h>

#include "xgr/inspect.h"

static xgr_error last_error;

/* Each of these hands its arguments to the function of that name in Module.receiver. */
// clang-format off
EM_JS(void, give_port, (const char* name, const char* dtype, size_t rank, const int64_t* least, const int64_t* most),
      { Module.receiver.port(name, dtype, rank, least, most); })
EM_JS(void, give_tensor, (const char* dtype, size_t rank, const int64_t* dims, const void* data, size_t size),
      { Module.receiver.tensor(dtype, rank, dims, data, size); })
EM_JS(void, give_step, (size_t id, const char* op, const char* kernel, const char* operands),
      { Module.receiver.step(id, op, kernel, operands); })
EM_JS(void, give_step_end, (void), { Module.receiver.stepEnd(); })
// clang-format on

static void before_step(void* context, const xgr_step_info* step) {
  (void)context;
  give_step(step->id, step->op, step->kernel, step->operands);
}

static void after_step(void* context, const xgr_step_info* step) {
  (void)context, (void)step;
  give_step_end();
}

EMSCRIPTEN_KEEPALIVE const char* xgr_web_error(void) { return last_error.message; }

/* The file, and the bytes of its one .ptd if `weights` is not NULL, must outlive the program. */
EMSCRIPTEN_KEEPALIVE xgr_program* xgr_web_load(const void* file, size_t size, const void* weights,
                                               size_t weights_size) {
  const xgr_data_source source = {.data = weights, .size = weights_size};
  const xgr_program_options options = {.struct_size = sizeof options, .data = &source, .data_count = weights != NULL};
  xgr_program* program = NULL;
  return xgr_program_load_memory(file, size, &options, &program, &last_error) == XGR_OK ? program : NULL;
}

EMSCRIPTEN_KEEPALIVE xgr_instance* xgr_web_instantiate(const xgr_program* program) {
  xgr_instance* instance = NULL;
  return xgr_instance_create(program, NULL, &instance, &last_error) == XGR_OK ? instance : NULL;
}

EMSCRIPTEN_KEEPALIVE const xgr_method* xgr_web_find_method(const xgr_program* program, const char* name) {
  const xgr_method* method = NULL;
  return xgr_program_find_method(program, name, &method, &last_error) == XGR_OK ? method : NULL;
}

EMSCRIPTEN_KEEPALIVE void xgr_web_list_inputs(const xgr_method* method) {
  xgr_port_info port = {.struct_size = sizeof port};
  for (size_t i = 0; xgr_method_input_info(method, i, &port, NULL) == XGR_OK; i++) {
    give_port(port.name, xgr_dtype_name(port.dtype), port.rank, port.min_dims, port.max_dims);
  }
}

/* Gives room for xgr_web_set_input, to be freed with free. */
EMSCRIPTEN_KEEPALIVE xgr_tensor* xgr_web_allocate_inputs(size_t count) { return calloc(count + 1, sizeof(xgr_tensor)); }

EMSCRIPTEN_KEEPALIVE void xgr_web_set_input(xgr_tensor* inputs, size_t index, xgr_dtype dtype, size_t rank,
                                            const int64_t* dims, const void* data, size_t size) {
  inputs[index] = (xgr_tensor){.dtype = dtype, .rank = rank, .dims = dims, .data = data, .size = size};
}

EMSCRIPTEN_KEEPALIVE bool xgr_web_run(xgr_instance* instance, const xgr_method* method, const xgr_tensor* inputs,
                                      size_t count, bool is_observed) {
  const xgr_observation observation = {.struct_size = sizeof observation,
                                       .describes_work = true,
                                       .observer = {.before_step = before_step, .after_step = after_step}};
  if (xgr_instance_observe(instance, is_observed ? &observation : NULL, &last_error) != XGR_OK ||
      xgr_instance_run(instance, method, inputs, count, &last_error) != XGR_OK) {
    return false;
  }
  for (size_t i = 0; i < xgr_method_output_count(method); i++) {
    xgr_tensor output;
    if (xgr_instance_output(instance, method, i, &output, &last_error) != XGR_OK) {
      return false;
    }
    give_tensor(xgr_dtype_name(output.dtype), output.rank, output.dims, output.data, output.size);
  }
  return true;
}

EMSCRIPTEN_KEEPALIVE bool xgr_web_reset(xgr_instance* instance) {
  return xgr_instance_reset_state(instance, &last_error) == XGR_OK;
}
