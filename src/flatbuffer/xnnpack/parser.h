/* What the files that parse an XNNPACK payload share. */
#ifndef XGR_FLATBUFFER_XNNPACK_PARSER_H
#define XGR_FLATBUFFER_XNNPACK_PARSER_H

#include "flatbuffer/xnnpack/program.h"

typedef enum xgr_payload_table {
#define XGR_TABLE(table, count) XGR_TABLE_##table,
#define XGR_ID(...)
#define XGR_NODE_FIELD(...)
#include "flatbuffer/xnnpack/fields.inc"
} xgr_payload_table;

/* Field ids, such as XGR_Graph_xnodes. */
enum {
#define XGR_TABLE(...)
#define XGR_ID(table, field, id) XGR_##table##_##field = (id),
#define XGR_NODE_FIELD(...)
#include "flatbuffer/xnnpack/fields.inc"
};

typedef struct xgr_payload_parser {
  const xgr_delegate_call* call;
  xgr_region* region;
  xgr_error* error;
  xgr_fb_reader reader;
  bool has_header;
  xgr_bytes constant_area; /* Behind a header. */
  xgr_fb_vector constants; /* Of ConstantLocation behind a header, and of Buffer without. */
} xgr_payload_parser;

/* Fails if the table is absent, or has a field that the schema lacks. */
xgr_status xgr_payload_check_table(const xgr_payload_parser* parser, xgr_fb_table table, xgr_payload_table kind);

/* Reads a vector of dims, axes or amounts. */
xgr_status xgr_payload_read_list(const xgr_payload_parser* parser, xgr_fb_table table, uint32_t field,
                                 xgr_ints* out_list);

/* `out_quantize` says that nodes are to read the value, an input, through a dynamic quantisation. */
xgr_status xgr_payload_parse_value(const xgr_payload_parser* parser, xgr_fb_table table, xgr_payload_value* out_value,
                                   bool* out_quantize);

/* Leaves the payload's own ids in `inputs` and `outputs`. */
xgr_status xgr_payload_parse_node(const xgr_payload_parser* parser, xgr_fb_table table, xgr_payload_node* out_node);

#endif
