#include "flatbuffer/xnnpack/parser.h"

static const struct {
  const char* name;
  uint32_t field_count;
} tables[] = {
#define XGR_TABLE(table, count) {#table, (count)},
#define XGR_ID(...)
#define XGR_NODE_FIELD(...)
#include "flatbuffer/xnnpack/fields.inc"
};

xgr_status xgr_payload_check_table(const xgr_payload_parser* parser, xgr_fb_table table, xgr_payload_table kind) {
  if (!table.present) {
    return xgr_fail(parser->error, XGR_INVALID_MODEL, "its table %s is missing", tables[kind].name);
  }
  const int32_t unknown = xgr_fb_unknown_field(table, tables[kind].field_count);
  if (unknown >= 0) {
    return xgr_fail(parser->error, XGR_UNSUPPORTED, "field %d of table %s is not known", unknown, tables[kind].name);
  }
  return XGR_OK;
}

xgr_status xgr_payload_read_list(const xgr_payload_parser* parser, xgr_fb_table table, uint32_t field,
                                 xgr_ints* out_list) {
  const xgr_fb_vector vector = xgr_fb_vector_field(table, field, sizeof(uint32_t));
  if (vector.count > XGR_MAX_RANK) {
    return xgr_fail(parser->error, XGR_LIMIT_EXCEEDED, "rank %u is over the limit of %d", vector.count, XGR_MAX_RANK);
  }
  out_list->count = vector.count;
  for (uint32_t i = 0; i < vector.count; i++) {
    out_list->values[i] = (int64_t)xgr_fb_uint_at(vector, i);
  }
  return XGR_OK;
}
