#include "flatbuffer/mlx/parser.h"

#include <string.h>

#include "flatbuffer/pte/tensor.h"

xgr_status xgr_mlx_allocate(xgr_mlx_parser* parser, size_t count, size_t size, void* out_pointer) {
  if (count > parser->entries_left) {
    return xgr_fail(parser->error, XGR_INVALID_MODEL, "its lists have more entries than it has room for");
  }
  parser->entries_left -= count;
  void* entries = xgr_region_allocate(parser->region, count, size);
  memcpy(out_pointer, &entries, sizeof entries);
  return entries != NULL ? XGR_OK : xgr_out_of_memory(parser->error);
}

xgr_status xgr_mlx_parse_slot(const xgr_mlx_parser* parser, xgr_mlx_item_kind kind, uint32_t index,
                              xgr_mlx_item* out_item) {
  const xgr_mlx_program* program = parser->program;
  const bool is_tensor = kind == XGR_MLX_TENSOR;
  const uint32_t count = is_tensor ? program->tensor_count : program->scalar_count;
  *out_item = (xgr_mlx_item){.kind = kind, .number = (int64_t)index + (is_tensor ? 0 : program->tensor_count)};
  return index < count ? XGR_OK
                       : xgr_fail(parser->error, XGR_INVALID_MODEL, "there is no %s slot %u: there are %u",
                                  is_tensor ? "tensor" : "scalar", index, count);
}

xgr_dtype xgr_mlx_dtype(uint8_t code) { return xgr_pte_dtype(code); }

xgr_status xgr_mlx_parse_dtype(const xgr_mlx_parser* parser, uint8_t code, xgr_dtype* out_dtype) {
  *out_dtype = xgr_pte_dtype(code);
  return xgr_dtype_is_real(*out_dtype) ? XGR_OK
                                       : xgr_fail(parser->error, XGR_UNSUPPORTED, "MLX has no scalar_type %u", code);
}
