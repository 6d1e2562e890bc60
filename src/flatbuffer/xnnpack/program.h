/* An XNNPACK payload, parsed into plain structs. In a parsed payload every id has become an index into `values`, and
 * every value is written once, before it is read. Types and shapes are checked only when it is translated. */
#ifndef XGR_FLATBUFFER_XNNPACK_PROGRAM_H
#define XGR_FLATBUFFER_XNNPACK_PROGRAM_H

#include "flatbuffer/delegate_call.h"

typedef enum xgr_payload_tag {
#define XGR_TAG(tag, name, ...) XGR_TAG_##name = (tag),
#include "flatbuffer/xnnpack/tags.inc"
  XGR_TAG_LIMIT
} xgr_payload_tag;

/* The flags of nodes. They have XNNPACK's values. */
enum { XGR_PAYLOAD_TRANSPOSE_WEIGHTS = 0x01, XGR_PAYLOAD_ALIGN_CORNERS = 0x08, XGR_PAYLOAD_KEEP_DIMS = 0x40 };

enum { XGR_PAYLOAD_MAX_INPUTS = 5, XGR_PAYLOAD_MAX_OUTPUTS = 2 };

/* Bytes of the payload or of named data. They may be unaligned. */
typedef struct xgr_payload_blob {
  xgr_bytes bytes;
  bool outlives_graph; /* False: they are gone once the delegate call has been appended. */
  xgr_digest identity; /* None unless it is named data. */
} xgr_payload_blob;

typedef struct xgr_payload_value {
  uint32_t id;       /* What the payload calls it. */
  uint32_t argument; /* Of an input or output. */
  bool is_input;
  bool is_output;
  bool is_constant;
  bool scales_outlive_graph;
  xgr_type type;
  xgr_shape bounds; /* At least of rank 1. */
  xgr_payload_blob data;
} xgr_payload_value;

/* A member that the node's table does not have is zero. */
typedef struct xgr_payload_node {
  xgr_payload_tag tag;
  uint32_t flags;
  uint32_t input_count; /* Leaves out a bias that is not given. */
  uint32_t output_count;
  uint32_t inputs[XGR_PAYLOAD_MAX_INPUTS];
  uint32_t outputs[XGR_PAYLOAD_MAX_OUTPUTS];
  xgr_range range; /* Full if the node ignores it. */
  uint32_t pad_top, pad_right, pad_bottom, pad_left;
  uint32_t size_height, size_width; /* Of a kernel, a window or a resized image. */
  uint32_t stride_height, stride_width;
  uint32_t dilation_height, dilation_width;
  uint32_t adjustment_height, adjustment_width;
  uint32_t groups, group_input_channels, group_output_channels;
  uint32_t axis;
  uint32_t rank;          /* Repeats the length of `dims`. */
  float real;             /* A slope, an alpha or a padding value. */
  xgr_ints dims;          /* A permutation, or the shape of the output. */
  xgr_ints before, after; /* Paddings; `before` also holds a slice's offsets. */
} xgr_payload_node;

/* Indices into `values`, in the order of the arguments. */
typedef struct xgr_payload_externals {
  uint32_t* values;
  uint32_t count;
} xgr_payload_externals;

typedef struct xgr_payload {
  xgr_payload_value* values;
  uint32_t value_count;
  xgr_payload_node* nodes;
  uint32_t node_count;
  xgr_payload_externals inputs;
  xgr_payload_externals outputs;
} xgr_payload;

/* Such as "Conv2d". */
const char* xgr_payload_tag_name(xgr_payload_tag tag);

#endif
