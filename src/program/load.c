/* Programs loaded from a .pte file and its .ptd files. */
#include "backend/mlx/call.h"
#include "backend/xnnpack_call.h"
#include "core/numbers.h"
#include "flatbuffer/method/method.h"
#include "flatbuffer/method/support.h"
#include "program/create.h"
#include "program/files.h"
#include "program/operators.h"

static xgr_status note_delegate(xgr_method* method, xgr_method_delegate delegate, xgr_error* error) {
  return XGR_VECTOR_PUSH(method->program->allocator, &method->delegates, delegate) ? XGR_OK : xgr_out_of_memory(error);
}

static xgr_status append_xnnpack_call(void* method, const xgr_delegate_call* call, xgr_error* error) {
  xgr_method_delegate delegate = {0};
  XGR_TRY(xgr_xnnpack_call_append(call, &((xgr_method*)method)->settings, &delegate.info, error));
  return note_delegate(method, delegate, error);
}

static xgr_status append_mlx_call(void* method, const xgr_delegate_call* call, xgr_error* error) {
  xgr_method_delegate delegate = {.mlx_payload = call->payload};
  XGR_TRY(xgr_mlx_call_append(call, &((xgr_method*)method)->settings, &delegate.info, error));
  return note_delegate(method, delegate, error);
}

static xgr_pte_backends backends_for(const xgr_program* program, xgr_method* method) {
  static const xgr_pte_backend backends[] = {{XGR_XNNPACK_BACKEND_ID, append_xnnpack_call},
                                             {XGR_MLX_BACKEND_ID, append_mlx_call}};
  return (xgr_pte_backends){backends, XGR_COUNT_OF(backends), method, program->operators, program->operator_count};
}

/* The .ptd files come first, so that their keys win. */
static xgr_status gather_named_data(xgr_program* program, const xgr_pte_file* file, const xgr_program_options* options,
                                    xgr_data_map* data, xgr_error* error) {
  for (size_t i = 0; i < options->data_count; i++) {
    const xgr_data_source* source = &options->data[i];
    xgr_bytes bytes;
    XGR_TRY(xgr_program_open_file(program, source, options, &bytes, error));
    XGR_TRY_IN(xgr_data_map_add_ptd(data, bytes, error), error, "data file %zu (%s)", i,
               source->path != NULL ? source->path : "in memory");
  }
  return xgr_data_map_add_list(data, &file->segments, file->named_data, error);
}

static xgr_status name_methods(xgr_program* program, const xgr_pte_file* file, xgr_error* error) {
  XGR_TRY(xgr_program_allocate_methods(program, file->methods.count, error));
  for (size_t i = 0; i < program->method_count; i++) {
    const xgr_fb_string name = xgr_pte_method_name(file, i);
    program->methods[i].name = xgr_region_copy_string(&program->region, name.text, name.size);
    if (program->methods[i].name == NULL) {
      return xgr_out_of_memory(error);
    }
  }
  return xgr_pte_check(file, error);
}

static xgr_status load_method(xgr_program* program, const xgr_pte_file* file, size_t index, xgr_data_map* data,
                              xgr_error* error) {
  xgr_method* method = &program->methods[index];
  const xgr_pte_backends backends = backends_for(program, method);
  xgr_graph* graph = NULL;
  XGR_TRY(xgr_graph_create(&program->allocator, &graph, error));
  const xgr_status status = xgr_pte_decode_method(file, index, data, &backends, graph, error);
  if (status != XGR_OK) {
    xgr_graph_destroy(graph);
    return status;
  }
  return xgr_program_plan_method(program, method, graph, error);
}

static xgr_status load_methods(xgr_program* program, xgr_bytes bytes, const xgr_program_options* options,
                               xgr_data_map* data, xgr_error* error) {
  xgr_pte_file file;
  XGR_TRY(xgr_pte_open(&file, bytes, error));
  const xgr_pte_backends backends = backends_for(program, NULL);
  XGR_TRY(xgr_pte_check_support(&file, &backends, program->allocator, error));
  XGR_TRY(name_methods(program, &file, error));
  XGR_TRY(xgr_program_apply_options(program, options, error));
  XGR_TRY(gather_named_data(program, &file, options, data, error));
  for (size_t i = 0; i < program->method_count; i++) {
    XGR_TRY_IN(load_method(program, &file, i, data, error), error, "method %s", program->methods[i].name);
  }
  return XGR_OK;
}

static xgr_status fill_from_pte(xgr_program* program, void* source, const xgr_program_options* options,
                                xgr_error* error) {
  const xgr_data_source* pte = source;
  xgr_bytes bytes;
  XGR_TRY(xgr_program_register_operators(program, options, error));
  XGR_TRY(xgr_program_open_file(program, pte, options, &bytes, error));
  xgr_data_map data = xgr_data_map_make(program->allocator);
  const xgr_status status = load_methods(program, bytes, options, &data, error);
  xgr_data_map_free(&data);
  if (status != XGR_OK && pte->path != NULL) {
    xgr_error_prefix(error, "%.200s", pte->path);
  }
  return status;
}

xgr_status xgr_program_load_file(const char* path, const xgr_program_options* options, xgr_program** out_program,
                                 xgr_error* error) {
  return xgr_program_create(fill_from_pte, &(xgr_data_source){.path = path}, options, out_program, error);
}

xgr_status xgr_program_load_memory(const void* data, size_t size, const xgr_program_options* options,
                                   xgr_program** out_program, xgr_error* error) {
  return xgr_program_create(fill_from_pte, &(xgr_data_source){.data = data, .size = size}, options, out_program, error);
}
