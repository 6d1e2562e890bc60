/* Programs loaded from a .pte file and its .ptd files, or from a .ptn file. */
#include "backend/mlx/call.h"
#include "backend/native_call.h"
#include "backend/xnnpack_call.h"
#include "core/numbers.h"
#include "core/parts.h"
#include "flatbuffer/method/method.h"
#include "flatbuffer/method/support.h"
#include "flatbuffer/ptn/package.h"
#include "program/create.h"
#include "program/files.h"
#include "program/metadata.h"
#include "program/operators.h"

typedef struct loader {
  xgr_program* program;
  const xgr_program_options* options;
  xgr_data_map data;
  xgr_table changed_buffers; /* Of NPTG graphs. */
  bool is_ptn;
  xgr_pte_file pte;
  xgr_native_file ptn;
  xgr_method* method; /* That is being decoded. */
} loader;

static xgr_status note_delegate(const loader* self, xgr_method_delegate delegate, xgr_error* error) {
  return XGR_VECTOR_PUSH(self->program->allocator, &self->method->delegates, delegate) ? XGR_OK
                                                                                       : xgr_out_of_memory(error);
}

static xgr_status append_xnnpack_call(void* context, const xgr_delegate_call* call, xgr_error* error) {
  const loader* self = context;
  xgr_method_delegate delegate = {0};
  XGR_TRY(xgr_xnnpack_call_append(call, &self->method->settings, &delegate.info, error));
  return note_delegate(self, delegate, error);
}

static xgr_status read_metadata(void* context, const char* method, int64_t index, int64_t* number, xgr_error* error) {
  loader* self = context;
  return xgr_read_metadata(&self->pte, &self->data, self->program->allocator, method, index, number, error);
}

static xgr_status append_mlx_call(void* context, const xgr_delegate_call* call, xgr_error* error) {
  const loader* self = context;
  xgr_method_delegate delegate = {.mlx_payload = call->payload};
  XGR_TRY(XGR_READ_IF_KEPT(mlx, "MLX payloads", error,
                           xgr_mlx_call_append(call, &self->method->settings,
                                               (xgr_mlx_metadata){context, read_metadata}, &delegate.info, error)));
  return note_delegate(self, delegate, error);
}

static xgr_status append_graph_call(loader* self, const char* backend, const xgr_delegate_call* call,
                                    xgr_error* error) {
  xgr_method_delegate delegate = {0};
  XGR_TRY(XGR_READ_IF_KEPT(native, "NPTG graphs", error,
                           xgr_native_call_append(call, backend, &self->changed_buffers,
                                                  xgr_program_file_listener(self->program), &delegate.info, error)));
  return note_delegate(self, delegate, error);
}

static xgr_status append_native_call(void* self, const xgr_delegate_call* call, xgr_error* error) {
  return append_graph_call(self, XGR_NATIVE_BACKEND_ID, call, error);
}

static xgr_status append_cpu_call(void* self, const xgr_delegate_call* call, xgr_error* error) {
  return append_graph_call(self, XGR_CPU_BACKEND_ID, call, error);
}

static xgr_pte_backends backends_for(loader* self) {
  static const xgr_pte_backend backends[] = {{XGR_XNNPACK_BACKEND_ID, append_xnnpack_call},
                                             {XGR_MLX_BACKEND_ID, append_mlx_call},
                                             {XGR_NATIVE_BACKEND_ID, append_native_call},
                                             {XGR_CPU_BACKEND_ID, append_cpu_call}};
  return (xgr_pte_backends){backends, XGR_COUNT_OF(backends), self, self->program->operators,
                            self->program->operator_count};
}

static xgr_status open_pte(loader* self, xgr_bytes bytes, xgr_error* error) {
  const xgr_pte_backends backends = backends_for(self);
  XGR_TRY(xgr_pte_open(&self->pte, bytes, error));
  XGR_TRY(xgr_pte_check_support(&self->pte, &backends, self->program->allocator, error));
  return xgr_native_survey_program(&self->pte, &self->changed_buffers, error);
}

static xgr_status open_ptn(loader* self, xgr_bytes bytes, xgr_error* error) {
  xgr_bytes graph;
  XGR_TRY(xgr_ptn_open(bytes, &self->data, &graph, error));
  if (self->options->data_count > 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "a .ptn holds its own weights, and takes no data file");
  }
  XGR_TRY(xgr_native_open(&self->ptn, graph, error));
  return xgr_native_note_changed_buffers(&self->ptn, &self->changed_buffers, error);
}

/* The .ptd files come first, so that their keys win. */
static xgr_status gather_named_data(loader* self, xgr_error* error) {
  for (size_t i = 0; i < self->options->data_count; i++) {
    const xgr_data_source* source = &self->options->data[i];
    xgr_bytes bytes;
    XGR_TRY(xgr_program_open_file(self->program, &(xgr_file_source){.given = *source}, self->options, &bytes, error));
    XGR_TRY_IN(xgr_data_map_add_ptd(&self->data, bytes, error), error, "data file %zu (%s)", i,
               source->path != NULL ? source->path : "in memory");
  }
  return xgr_data_map_add_list(&self->data, &self->pte.segments, self->pte.named_data, error);
}

static xgr_status name_methods(const loader* self, xgr_error* error) {
  xgr_program* program = self->program;
  const xgr_fb_vector methods = self->is_ptn ? self->ptn.methods : self->pte.methods;
  XGR_TRY(xgr_program_allocate_methods(program, methods.count, error));
  for (size_t i = 0; i < program->method_count; i++) {
    const xgr_fb_string name =
        self->is_ptn ? xgr_native_method_name(&self->ptn, i) : xgr_pte_method_name(&self->pte, i);
    program->methods[i].name = xgr_region_copy_string(&program->region, name.text, name.size);
    if (program->methods[i].name == NULL) {
      return xgr_out_of_memory(error);
    }
  }
  return xgr_fb_check(methods.reader, "the file", error);
}

static xgr_status decode_method(loader* self, size_t index, xgr_graph* graph, xgr_error* error) {
  const xgr_pte_backends backends = backends_for(self);
  const xgr_native_data data = {xgr_data_map_for_delegates(&self->data), &self->changed_buffers,
                                xgr_program_file_listener(self->program)};
  return XGR_KEEPS(native) && self->is_ptn
             ? xgr_native_decode_method(&self->ptn, index, &data, NULL, graph, error)
             : xgr_pte_decode_method(&self->pte, index, &self->data, &backends, graph, error);
}

static xgr_status load_method(loader* self, size_t index, xgr_error* error) {
  self->method = &self->program->methods[index];
  xgr_graph* graph = NULL;
  XGR_TRY(xgr_graph_create(&self->program->allocator, &graph, error));
  const xgr_status status = decode_method(self, index, graph, error);
  if (status != XGR_OK) {
    xgr_graph_destroy(graph);
    return status;
  }
  return xgr_program_plan_method(self->program, self->method, graph, error);
}

static xgr_status load_methods(loader* self, xgr_bytes bytes, xgr_error* error) {
  xgr_program* program = self->program;
  self->is_ptn = xgr_is_zip(bytes);
  XGR_TRY(self->is_ptn ? XGR_READ_IF_KEPT(native, ".ptn files", error, open_ptn(self, bytes, error))
                       : open_pte(self, bytes, error));
  XGR_TRY(name_methods(self, error));
  XGR_TRY(xgr_program_apply_options(program, self->options, error));
  XGR_TRY(self->is_ptn ? XGR_OK : gather_named_data(self, error));
  for (size_t i = 0; i < program->method_count; i++) {
    XGR_TRY_IN(load_method(self, i, error), error, "method %s", program->methods[i].name);
  }
  return XGR_OK;
}

static xgr_status fill_from_file(xgr_program* program, void* source, const xgr_program_options* options,
                                 xgr_error* error) {
  const xgr_file_source* file = source;
  xgr_bytes bytes;
  XGR_TRY(xgr_program_register_operators(program, options, error));
  XGR_TRY(xgr_program_open_file(program, file, options, &bytes, error));
  loader self = {.program = program,
                 .options = options,
                 .data = xgr_data_map_make(program->allocator),
                 .changed_buffers.allocator = program->allocator};
  const xgr_status status = load_methods(&self, bytes, error);
  xgr_table_free(&self.changed_buffers);
  xgr_data_map_free(&self.data);
  if (status != XGR_OK && file->given.path != NULL) {
    xgr_error_prefix(error, "%.200s", file->given.path);
  }
  return status;
}

xgr_status xgr_program_load_file(const char* path, const xgr_program_options* options, xgr_program** out_program,
                                 xgr_error* error) {
  return xgr_program_create(fill_from_file, &(xgr_file_source){.given.path = path}, options, out_program, error);
}

xgr_status xgr_program_load_descriptor(int descriptor, uint64_t offset, size_t size, const xgr_program_options* options,
                                       xgr_program** out_program, xgr_error* error) {
  return xgr_program_create(fill_from_file, &(xgr_file_source){.part = &(xgr_file_part){descriptor, offset, size}},
                            options, out_program, error);
}

xgr_status xgr_program_load_memory(const void* data, size_t size, const xgr_program_options* options,
                                   xgr_program** out_program, xgr_error* error) {
  return xgr_program_create(fill_from_file, &(xgr_file_source){.given = {.data = data, .size = size}}, options,
                            out_program, error);
}
