/* Parses an MLX payload's instructions, by the table in mlx/nodes.inc. */
#include <string.h>

#include "core/numbers.h"
#include "flatbuffer/mlx/parser.h"

typedef enum field_type {
  TID,    /* A tensor slot. */
  VID,    /* A scalar slot. */
  SIZE,   /* IntOrVid. */
  NUMBER, /* FloatOrVid. */
  SLOT,   /* VidOrTid. */
  INDEX,  /* IntOrVidOrTid. */
  BOOL,
  I32,
  U64,
  F32,
  DTYPE,
  CHAIN,
  TEXT,
  STRING, /* Of any length. */
  TIDS,   /* This and the rest are lists. */
  I8S,
  DTYPES,
  I32S,
  STRINGS,
  SIZES
} field_type;

enum { OPTIONAL = 1, OUTPUT = 2 };

typedef struct field_kind {
  const char* name; /* NULL ends a list. */
  field_type type;
  int traits;
  int32_t by_default;
} field_kind;

typedef struct node_kind {
  const char* name;
  const field_kind* fields;
} node_kind;

#define XGR_MLX_FIELD(name, type, traits, by_default) {#name, type, traits, by_default},
#define XGR_MLX_NODE(tag, name, translation, op, ...) [tag] = {#name, (const field_kind[]){__VA_ARGS__{0}}},
static const node_kind kinds[] = {
#include "flatbuffer/mlx/nodes.inc"
};

const xgr_mlx_field* xgr_mlx_find_field(const xgr_mlx_node* node, const char* name) {
  static const xgr_mlx_field absent = {.name = ""};
  for (uint32_t i = 0; i < node->field_count; i++) {
    if (strcmp(node->fields[i].name, name) == 0) {
      return &node->fields[i];
    }
  }
  return &absent;
}

uint32_t xgr_mlx_spatial_field(const xgr_mlx_node* node, const char* name, int64_t out_numbers[3]) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < node->field_count; i++) {
    if (strncmp(node->fields[i].name, name, strlen(name)) == 0) {
      out_numbers[count++] = node->fields[i].items[0].number;
    }
  }
  return count;
}

uint32_t xgr_mlx_cache_of(const xgr_mlx_program* program, const xgr_mlx_node* node) {
  const xgr_mlx_field* field = xgr_mlx_find_field(node, "layer_id");
  const int64_t layer = field->count > 0 ? field->items->number : -1;
  uint32_t index = 0;
  while (index < program->cache_count && program->caches[index].layer != layer) {
    index++;
  }
  return index;
}

static xgr_mlx_item literal(int64_t number) { return (xgr_mlx_item){.number = number, .real = (double)number}; }

/* As in ExecuTorch, an integer saturates to the 32 bits that MLX's sizes have. */
static xgr_mlx_item size_literal(xgr_fb_table table) {
  return literal(xgr_max_int(INT32_MIN, xgr_min_int(xgr_fb_int(table, 0, sizeof(int64_t)), INT32_MAX)));
}

static xgr_status parse_slot_field(const xgr_mlx_parser* parser, xgr_mlx_item_kind kind, xgr_fb_table table,
                                   uint32_t id, xgr_mlx_item* out) {
  return xgr_fb_has(table, id) ? xgr_mlx_parse_slot(parser, kind, xgr_fb_u32(table, id), out)
                               : xgr_fail(parser->error, XGR_INVALID_MODEL, "it names no slot");
}

/* The four tables that hold a literal or a slot. */
static xgr_status parse_choice(const xgr_mlx_parser* parser, field_type type, xgr_fb_table table, xgr_mlx_item* out) {
  const uint8_t choice = xgr_fb_u8(table, type == INDEX ? 3 : 2);
  if (type == SLOT) {
    return parse_slot_field(parser, choice != 0 ? XGR_MLX_SCALAR : XGR_MLX_TENSOR, table, choice == 0, out);
  }
  if (type == INDEX && choice > 1) {
    return choice == 2 ? parse_slot_field(parser, XGR_MLX_TENSOR, table, 2, out)
                       : xgr_fail(parser->error, XGR_UNSUPPORTED, "it has the unknown kind %u", choice);
  }
  if (choice != 0) {
    return parse_slot_field(parser, XGR_MLX_SCALAR, table, 1, out);
  }
  *out = type == NUMBER ? (xgr_mlx_item){.real = xgr_fb_real(table, 0, sizeof(double))} : size_literal(table);
  return XGR_OK;
}

static xgr_status parse_string(xgr_mlx_parser* parser, xgr_fb_string string, xgr_mlx_item* out) {
  char* copy = NULL;
  XGR_TRY(xgr_mlx_allocate(parser, string.size + 1, 1, &copy));
  *out = (xgr_mlx_item){.text = string.size > 0 ? memcpy(copy, string.text, string.size) : copy};
  return XGR_OK;
}

static xgr_status parse_dtype(const xgr_mlx_parser* parser, uint8_t code, xgr_mlx_item* out) {
  xgr_dtype dtype = XGR_DTYPE_NONE;
  XGR_TRY(xgr_mlx_parse_dtype(parser, code, &dtype));
  *out = literal(dtype);
  return XGR_OK;
}

static xgr_status parse_item(xgr_mlx_parser* parser, const field_kind* kind, xgr_fb_table table, uint32_t id,
                             xgr_mlx_item* out) {
  *out = literal(kind->by_default);
  switch (kind->type) {
    case TID:
    case VID:
      return parse_slot_field(parser, kind->type == TID ? XGR_MLX_TENSOR : XGR_MLX_SCALAR, table, id, out);
    case DTYPE:
      return parse_dtype(parser, xgr_fb_u8(table, id), out);
    case STRING:
      return parse_string(parser, xgr_fb_string_field(table, id), out);
    case F32:
      out->real = xgr_fb_has(table, id) ? xgr_fb_f32(table, id) : out->real;
      return XGR_OK;
    case BOOL:
    case I32:
    case CHAIN:
    case U64:
      *out = xgr_fb_has(table, id) ? literal(xgr_fb_int(table, id,
                                                        kind->type == BOOL  ? 1
                                                        : kind->type == U64 ? 8
                                                                            : 4))
                                   : *out;
      return XGR_OK;
    default:
      return parse_choice(parser, kind->type, xgr_fb_table_field(table, id), out);
  }
}

static xgr_status parse_list_item(xgr_mlx_parser* parser, field_type type, xgr_fb_vector list, uint32_t index,
                                  xgr_mlx_item* out) {
  switch (type) {
    case TIDS:
      return xgr_mlx_parse_slot(parser, XGR_MLX_TENSOR, (uint32_t)xgr_fb_uint_at(list, index), out);
    case DTYPES:
      return parse_dtype(parser, (uint8_t)xgr_fb_uint_at(list, index), out);
    case STRINGS:
      return parse_string(parser, xgr_fb_string_at(list, index), out);
    case SIZES:
      return parse_choice(parser, SIZE, xgr_fb_table_at(list, index), out);
    default:
      *out = literal(xgr_fb_int_at(list, index));
      return XGR_OK;
  }
}

static xgr_status note_use(const xgr_mlx_parser* parser, const xgr_mlx_field* field, const xgr_mlx_item* item) {
  xgr_mlx_program* program = parser->program;
  const int64_t buffer = item->kind == XGR_MLX_TENSOR ? item->number - program->first_buffer : -1;
  program->init_uses_buffers |= parser->is_in_init && buffer >= 0 && buffer < program->buffer_count;
  return field->is_output && !parser->is_in_init && item->number < program->constant_count
             ? xgr_fail(parser->error, XGR_INVALID_MODEL, "only the init chain may assign to a constant")
             : XGR_OK;
}

static xgr_status parse_field(xgr_mlx_parser* parser, const field_kind* kind, xgr_fb_table table, uint32_t id,
                              xgr_mlx_field* out) {
  *out = (xgr_mlx_field){.name = kind->name, .is_list = kind->type >= TIDS, .is_output = kind->traits == OUTPUT};
  if (kind->type == TEXT) {
    const xgr_fb_string text = xgr_fb_string_field(table, id);
    memcpy(out->text, text.text, xgr_min_size(text.size, sizeof out->text - 1));
    return XGR_OK;
  }
  const xgr_fb_vector list = out->is_list
                                 ? xgr_fb_vector_field(table, id, kind->type == I8S || kind->type == DTYPES ? 1 : 4)
                                 : (xgr_fb_vector){0};
  out->count = out->is_list ? list.count : kind->traits != OPTIONAL || xgr_fb_has(table, id);
  xgr_mlx_item* items = NULL;
  XGR_TRY(xgr_mlx_allocate(parser, out->count, sizeof *items, &items));
  out->items = items;
  for (uint32_t i = 0; i < out->count; i++) {
    XGR_TRY(out->is_list ? parse_list_item(parser, kind->type, list, i, &items[i])
                         : parse_item(parser, kind, table, id, items));
    XGR_TRY(note_use(parser, out, &items[i]));
  }
  return XGR_OK;
}

static xgr_status parse_fields(xgr_mlx_parser* parser, xgr_fb_table table, uint32_t depth, xgr_mlx_node* node) {
  const field_kind* kind = kinds[node->tag].fields;
  while (kind[node->field_count].name != NULL) {
    node->field_count++;
  }
  if (xgr_fb_unknown_field(table, node->field_count) >= 0) {
    return xgr_fail(parser->error, XGR_UNSUPPORTED, "it has the unknown field %d",
                    xgr_fb_unknown_field(table, node->field_count));
  }
  xgr_mlx_field* fields = NULL;
  XGR_TRY(xgr_mlx_allocate(parser, node->field_count, sizeof *fields, &fields));
  node->fields = fields;
  for (uint32_t id = 0; id < node->field_count; id++) {
    XGR_TRY_IN(parse_field(parser, &kind[id], table, id, &fields[id]), parser->error, "%s", kind[id].name);
    if (kind[id].type == CHAIN) {
      XGR_TRY(xgr_mlx_parse_chain(parser, (uint32_t)fields[id].items[0].number, depth + 1));
    }
  }
  return xgr_fb_check(table.reader, "the payload", parser->error);
}

static xgr_status parse_node(xgr_mlx_parser* parser, xgr_fb_table instruction, uint32_t depth, xgr_mlx_node* node) {
  node->tag = xgr_fb_u8(instruction, 0);
  node->name = node->tag < XGR_COUNT_OF(kinds) ? kinds[node->tag].name : NULL;
  XGR_TRY(xgr_fb_check(instruction.reader, "the payload", parser->error));
  if (node->name == NULL) {
    return xgr_fail(parser->error, XGR_UNSUPPORTED, "its tag %u is unknown", node->tag);
  }
  XGR_TRY_IN(parse_fields(parser, xgr_fb_table_field(instruction, 1), depth, node), parser->error, "%s", node->name);
  return XGR_OK;
}

xgr_status xgr_mlx_parse_chain(xgr_mlx_parser* parser, uint32_t index, uint32_t depth) {
  if (index >= parser->program->chain_count) {
    return xgr_fail(parser->error, XGR_INVALID_MODEL, "there is no chain %u: there are %u", index,
                    parser->program->chain_count);
  }
  xgr_mlx_chain* chain = &parser->chains[index];
  if (chain->count > 0) {
    return xgr_fail(parser->error, XGR_INVALID_MODEL, "chain %u is run from two places", index);
  }
  if (depth > XGR_MAX_NESTING) {
    return xgr_fail(parser->error, XGR_LIMIT_EXCEEDED, "chains nest deeper than the limit of %u", XGR_MAX_NESTING);
  }
  const xgr_fb_vector instructions =
      xgr_fb_vector_field(xgr_fb_table_at(parser->stored_chains, index), 0, XGR_FB_REFERENCE);
  xgr_mlx_node* nodes = NULL;
  XGR_TRY(xgr_mlx_allocate(parser, instructions.count, sizeof *nodes, &nodes));
  *chain = (xgr_mlx_chain){instructions.count, nodes};
  for (uint32_t i = 0; i < instructions.count; i++) {
    XGR_TRY_IN(parse_node(parser, xgr_fb_table_at(instructions, i), depth, &nodes[i]), parser->error,
               "instruction %u of chain %u", i, index);
  }
  return XGR_OK;
}
