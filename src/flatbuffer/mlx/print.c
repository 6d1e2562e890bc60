/* Lists a parsed MLX payload. Tensor slots appear as t0, t1..., and scalar slots as v0, v1... */
#include <inttypes.h>
#include <string.h>

#include "flatbuffer/mlx/payload.h"
#include "ir/printer.h"

static void print_name(xgr_writer writer, const char* text, size_t size) {
  xgr_error tamed;
  xgr_error_set(&tamed, "%.*s", XGR_FB_TEXT(((xgr_fb_string){text, size})));
  xgr_print(writer, "\"%s\"", tamed.message);
}

static void print_item(const xgr_mlx_program* program, const xgr_mlx_field* field, const xgr_mlx_item* item,
                       xgr_writer writer) {
  if (item->kind != XGR_MLX_LITERAL) {
    const bool is_tensor = item->kind == XGR_MLX_TENSOR;
    xgr_print(writer, "%c%" PRId64, is_tensor ? 't' : 'v', item->number - (is_tensor ? 0 : program->tensor_count));
  } else if (item->text != NULL) {
    print_name(writer, item->text, strlen(item->text));
  } else if (strstr(field->name, "type") != NULL) {
    xgr_print(writer, "%s", xgr_dtype_name((xgr_dtype)item->number));
  } else {
    xgr_print(writer, "%.10g", item->real);
  }
}

static void print_field(const xgr_mlx_program* program, const xgr_mlx_field* field, xgr_writer writer) {
  if (field->count == 0 && field->text[0] == '\0') {
    return;
  }
  xgr_print(writer, " %s=%s", field->name, field->is_list ? "[" : "");
  if (field->count == 0) {
    print_name(writer, field->text, strlen(field->text));
  }
  for (uint32_t i = 0; i < field->count; i++) {
    xgr_print(writer, "%s", i > 0 ? "," : "");
    print_item(program, field, &field->items[i], writer);
  }
  xgr_print(writer, "%s", field->is_list ? "]" : "");
}

static void print_slots(const xgr_mlx_program* program, xgr_writer writer) {
  xgr_print(writer, "slots: %u tensors, %u scalars;", program->tensor_count, program->scalar_count);
  print_field(program, &program->inputs, writer);
  print_field(program, &program->outputs, writer);
  xgr_print(writer, "\n");
  for (uint32_t i = 0; i < program->first_buffer + program->buffer_count; i++) {
    const xgr_array array = xgr_mlx_tensor_array(&program->tensors[i]);
    const char* role = i < program->constant_count ? "constant"
                       : i < program->first_buffer ? "argument"
                                                   : "mutable buffer";
    xgr_print(writer, "  t%u: %s %s%s ", i, role, xgr_dtype_name(array.dtype), xgr_shape_text(&array.shape).text);
    print_name(writer, program->tensors[i].name, program->tensors[i].name_size);
    xgr_print(writer, "\n");
  }
}

void xgr_mlx_print(const xgr_mlx_program* program, xgr_writer writer) {
  print_slots(program, writer);
  for (uint32_t c = 0; c < program->chain_count; c++) {
    const xgr_mlx_chain* chain = &program->chains[c];
    xgr_print(writer, "chain %u%s:\n", c,
              c == program->main_chain            ? " (main)"
              : (int64_t)c == program->init_chain ? " (init)"
                                                  : "");
    for (uint32_t n = 0; n < chain->count; n++) {
      xgr_print(writer, "  %s", chain->nodes[n].name);
      for (uint32_t f = 0; f < chain->nodes[n].field_count; f++) {
        print_field(program, &chain->nodes[n].fields[f], writer);
      }
      xgr_print(writer, "\n");
    }
  }
}
