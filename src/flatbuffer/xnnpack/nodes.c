/* Parses one node of an XNNPACK payload, by the lists of tags and fields. */
#include <string.h>

#include "core/numbers.h"
#include "flatbuffer/xnnpack/parser.h"

enum { RETIRED_ATTENTION_TAG = 36 };
#define NO_ID UINT32_MAX

/* The traits of a tag: the flags that it may have, and above them what it is like. */
enum {
  TRANSPOSE_WEIGHTS = XGR_PAYLOAD_TRANSPOSE_WEIGHTS,
  ALIGN_CORNERS = XGR_PAYLOAD_ALIGN_CORNERS,
  KEEP_DIMS = XGR_PAYLOAD_KEEP_DIMS,
  ANY_FLAG = TRANSPOSE_WEIGHTS | ALIGN_CORNERS | KEEP_DIMS,
  RANGE = 1U << 16,  /* It clamps its result. */
  BIAS = 1U << 17,   /* Its last input is optional. */
  INDICES = 1U << 18 /* It has a second output. */
};

typedef struct node_kind {
  const char* name;
  xgr_payload_table table;
  uint32_t input_count;
  uint32_t traits;
} node_kind;

static const node_kind kinds[XGR_TAG_LIMIT] = {
#define XGR_TAG(tag, name, table, inputs, traits, ...) [tag] = {#name, XGR_TABLE_##table, (inputs), (traits)},
#include "flatbuffer/xnnpack/tags.inc"
};

typedef struct node_field {
  xgr_payload_table table;
  uint32_t id;
  enum { NUMBER, REAL, LIST } type;
  size_t offset;
} node_field;

static const node_field fields[] = {
#define XGR_TABLE(...)
#define XGR_ID(...)
#define XGR_NODE_FIELD(table, field, id, type, member) \
  {XGR_TABLE_##table, (id), (type), offsetof(xgr_payload_node, member)},
#include "flatbuffer/xnnpack/fields.inc"
};

const char* xgr_payload_tag_name(xgr_payload_tag tag) { return kinds[tag].name; }

static xgr_status read_fields(const xgr_payload_parser* parser, xgr_fb_table table, xgr_payload_table kind,
                              xgr_payload_node* node) {
  XGR_TRY(xgr_payload_check_table(parser, table, kind));
  for (const node_field* field = fields; field < fields + XGR_COUNT_OF(fields); field++) {
    if (field->table != kind) {
      continue;
    }
    void* member = (char*)node + field->offset;
    if (field->type == NUMBER) {
      *(uint32_t*)member = xgr_fb_u32(table, field->id);
    } else if (field->type == REAL) {
      *(float*)member = xgr_fb_f32(table, field->id);
    } else {
      XGR_TRY(xgr_payload_read_list(parser, table, field->id, member));
    }
  }
  return XGR_OK;
}

static xgr_status read_range(const xgr_payload_parser* parser, xgr_fb_table table, xgr_range* out_range) {
  XGR_TRY(xgr_payload_check_table(parser, table, XGR_TABLE_Range));
  *out_range = (xgr_range){xgr_fb_f32(table, XGR_Range_output_min), xgr_fb_f32(table, XGR_Range_output_max)};
  if (isnan(out_range->min) || isnan(out_range->max)) {
    return xgr_fail(parser->error, XGR_INVALID_MODEL, "its range %g to %g holds a NaN", out_range->min, out_range->max);
  }
  return XGR_OK;
}

static xgr_status read_node(const xgr_payload_parser* parser, xgr_fb_table table, const node_kind* kind,
                            xgr_payload_node* node) {
  XGR_TRY(read_fields(parser, xgr_fb_table_field(table, XGR_Node_xnode_union), kind->table, node));
  const uint32_t unknown_flags = node->flags & ~(kind->traits & ANY_FLAG);
  if (unknown_flags != 0) {
    return xgr_fail(parser->error, XGR_UNSUPPORTED, "the flags 0x%x are not supported", unknown_flags);
  }
  if (node->rank != node->dims.count) {
    return xgr_fail(parser->error, XGR_INVALID_MODEL, "num_dims is %u, but %u dims are listed", node->rank,
                    node->dims.count);
  }
  const bool lacks_bias = (kind->traits & BIAS) != 0 && node->inputs[kind->input_count - 1] == NO_ID;
  node->input_count = kind->input_count - (lacks_bias ? 1 : 0);
  node->output_count = (kind->traits & INDICES) != 0 ? 2 : 1;
  node->range = XGR_FULL_RANGE;
  const xgr_fb_table range = xgr_fb_table_field(table, XGR_Node_output_min_max);
  return (kind->traits & RANGE) != 0 && range.present ? read_range(parser, range, &node->range) : XGR_OK;
}

xgr_status xgr_payload_parse_node(const xgr_payload_parser* parser, xgr_fb_table table, xgr_payload_node* out_node) {
  XGR_TRY(xgr_payload_check_table(parser, table, XGR_TABLE_Node));
  const uint32_t tag = xgr_fb_u8(table, XGR_Node_xnode_union_type);
  if (tag == RETIRED_ATTENTION_TAG) {
    return xgr_fail(parser->error, XGR_UNSUPPORTED,
                    "ScaledDotProductAttention (tag %u) is retired; export the model with ExecuTorch 0.7 or later",
                    tag);
  }
  if (tag >= XGR_TAG_LIMIT || kinds[tag].name == NULL) {
    return xgr_fail(parser->error, XGR_UNSUPPORTED, "the tag %u is not known", tag);
  }
  memset(out_node, 0, sizeof *out_node);
  out_node->tag = (xgr_payload_tag)tag;
  XGR_TRY_IN(read_node(parser, table, &kinds[tag], out_node), parser->error, "%s", kinds[tag].name);
  return XGR_OK;
}
