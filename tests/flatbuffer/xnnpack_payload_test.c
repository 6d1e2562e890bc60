/* What the decoder of XNNPACK payloads refuses, and that its lists agree with the schema. */
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "flatbuffer/xnnpack/parser.h"
#include "support/payload.h"

/* The fields of flatc's reflection.fbs that are needed here. */
enum { SCHEMA_OBJECTS = 0, SCHEMA_ENUMS = 1, NAME = 0, MEMBERS = 1 };
enum { FIELD_TYPE = 1, FIELD_ID = 2, VALUE_NUMBER = 1, VALUE_TYPE = 3, TYPE_BASE = 0, TYPE_INDEX = 2 };
enum { BASE_NUMBER = 8, BASE_REAL = 11, BASE_LIST = 14 };

static xgr_fb_vector tables_in(xgr_fb_table table, uint32_t field) {
  return xgr_fb_vector_field(table, field, XGR_FB_REFERENCE);
}

static xgr_fb_table find_named(xgr_fb_vector tables, const char* name) {
  for (uint32_t i = 0; i < tables.count; i++) {
    if (xgr_fb_string_is(xgr_fb_string_field(xgr_fb_table_at(tables, i), NAME), name)) {
      return xgr_fb_table_at(tables, i);
    }
  }
  fail_msg("the schema lacks %s", name);
  return xgr_fb_table_at(tables, 0);
}

#define QUALIFIED(name) "xgr.xnnpack." #name

static void the_lists_of_fields_and_tags_are_the_schemas(void** state) {
  (void)state;
  static const struct {
    const char* table;
    const char* field; /* NULL: `number` is how many fields the table has. */
    uint32_t number;
    uint8_t base_type;
  } fields[] = {
#define XGR_TABLE(table, count) {QUALIFIED(table), NULL, (count), 0},
#define XGR_ID(table, field, id) {QUALIFIED(table), #field, (id), 0},
#define XGR_NODE_FIELD(table, field, id, type, member) {QUALIFIED(table), #field, (id), BASE_##type},
#include "flatbuffer/xnnpack/fields.inc"
  };
  static const struct {
    const char* name;
    const char* table;
    uint32_t tag;
  } tags[] = {
#define XGR_TAG(tag, name, table, ...) {#name, QUALIFIED(table), (tag)},
#include "flatbuffer/xnnpack/tags.inc"
  };
  const xgr_test_file file = xgr_test_file_read(XGR_PAYLOADS_DIR, "xnnpack_graph", "bfbs");
  xgr_fb_reader reader;
  const xgr_fb_table schema = xgr_fb_root(&reader, (xgr_bytes){file.data, file.size});
  const xgr_fb_vector objects = tables_in(schema, SCHEMA_OBJECTS);
  for (size_t i = 0; i < XGR_COUNT_OF(fields); i++) {
    const xgr_fb_vector members = tables_in(find_named(objects, fields[i].table), MEMBERS);
    if (fields[i].field == NULL) {
      assert_int_equal(members.count, fields[i].number);
      continue;
    }
    const xgr_fb_table field = find_named(members, fields[i].field);
    assert_int_equal(xgr_fb_uint(field, FIELD_ID, 2), fields[i].number);
    assert_true(fields[i].base_type == 0 ||
                fields[i].base_type == xgr_fb_u8(xgr_fb_table_field(field, FIELD_TYPE), TYPE_BASE));
  }
  const xgr_fb_vector nodes = tables_in(find_named(tables_in(schema, SCHEMA_ENUMS), QUALIFIED(AnyNode)), MEMBERS);
  assert_int_equal(nodes.count, XGR_COUNT_OF(tags) + 2); /* NONE, and the retired one. */
  for (size_t i = 0; i < XGR_COUNT_OF(tags); i++) {
    const xgr_fb_table node = find_named(nodes, tags[i].name);
    const xgr_fb_table table = xgr_fb_table_at(objects, xgr_fb_u32(xgr_fb_table_field(node, VALUE_TYPE), TYPE_INDEX));
    assert_int_equal(xgr_fb_u64(node, VALUE_NUMBER), tags[i].tag);
    assert_true(xgr_fb_string_is(xgr_fb_string_field(table, NAME), tags[i].table));
  }
  assert_int_equal(xgr_fb_check(&reader, "the schema", NULL), XGR_OK);
  free(file.data);
}

/* Sets the low byte of one field of a payload. */
typedef struct edit {
  const char* payload;
  enum { GRAPH, NODE, NODE_TABLE, VALUE, TENSOR, QUANTIZED, QUANTIZATION } place;
  uint32_t index;
  uint32_t field;
  uint8_t byte;
  xgr_status status;
  const char* words;
} edit;

static void apply(xgr_test_file file, const edit* change) {
  xgr_fb_reader reader;
  xgr_fb_table table = xgr_fb_root(&reader, (xgr_bytes){file.data, file.size});
  if (change->place != GRAPH) {
    table =
        xgr_fb_table_at(tables_in(table, change->place < VALUE ? XGR_Graph_xnodes : XGR_Graph_xvalues), change->index);
  }
  if (change->place == NODE_TABLE || change->place > VALUE) {
    table = xgr_fb_table_field(table, change->place == NODE_TABLE ? XGR_Node_xnode_union : XGR_Value_xvalue_union);
  }
  if (change->place == QUANTIZATION) {
    table = xgr_fb_table_field(table, XGR_QuantizedTensor_quant_params);
  }
  assert_true(xgr_fb_has(table, change->field));
  file.data[table.position + xgr_bytes_uint(reader.bytes, table.vtable + 4 + 2 * (size_t)change->field, 2)] =
      change->byte;
}

static void what_is_unknown_or_contradictory_is_refused_by_name(void** state) {
  (void)state;
  static const char plain[] = "plain_editable";
  static const edit edits[] = {
      {plain, NODE, 1, XGR_Node_xnode_union_type, 36, XGR_UNSUPPORTED, "node 1: ScaledDotProductAttention"},
      {plain, NODE, 1, XGR_Node_xnode_union_type, 49, XGR_UNSUPPORTED, "tag 49"},
      {plain, NODE, 1, XGR_Node_xnode_union_type, 0, XGR_UNSUPPORTED, "tag 0"},
      {plain, NODE, 0, XGR_Node_xnode_union_type, XGR_TAG_Abs, XGR_UNSUPPORTED, "field 3 of table Unary"},
      {plain, NODE, 1, XGR_Node_xnode_union_type, XGR_TAG_Abs, XGR_UNSUPPORTED, "Abs: the flags 0x4"},
      {plain, NODE_TABLE, 0, 0, 3, XGR_INVALID_MODEL, "num_dims is 3"},
      {plain, NODE_TABLE, 1, 0, 9, XGR_INVALID_MODEL, "no value has the id 9"},
      {plain, NODE_TABLE, 1, 0, 4, XGR_INVALID_MODEL, "reads value 4"},
      {plain, NODE_TABLE, 1, 2, 3, XGR_INVALID_MODEL, "writes value 3"},
      {plain, VALUE, 0, XGR_Value_xvalue_union_type, 3, XGR_UNSUPPORTED, "value 0: the tag 3"},
      {plain, TENSOR, 1, XGR_Tensor_datatype, 15, XGR_UNSUPPORTED, "datatype 15"},
      {plain, TENSOR, 1, XGR_Tensor_datatype, 3, XGR_INVALID_MODEL, "qint8 needs the quantisation"},
      {plain, TENSOR, 0, XGR_Tensor_datatype, 13, XGR_UNSUPPORTED, "pfp32"},
      {plain, TENSOR, 0, XGR_Tensor_flags, 5, XGR_UNSUPPORTED, "the flags 0x4"},
      {plain, TENSOR, 1, XGR_Tensor_id_out, 1, XGR_INVALID_MODEL, "the id 1 too"},
      {plain, TENSOR, 2, XGR_Tensor_constant_buffer_idx, 3, XGR_INVALID_MODEL, "no constant 3"},
      {plain, TENSOR, 2, XGR_Tensor_constant_buffer_idx, 2, XGR_INVALID_MODEL, "node 1: Add: constant 3"},
      {plain, TENSOR, 3, XGR_Tensor_external_id, 0, XGR_INVALID_MODEL, "two values have the external_id 0"},
      {plain, GRAPH, 0, XGR_Graph_num_externs, 1, XGR_INVALID_MODEL, "num_externs is 1"},
      {plain, GRAPH, 0, XGR_Graph_num_externs, 3, XGR_INVALID_MODEL, "no node writes argument 2"},
      {"elementwise_bf16", TENSOR, 4, XGR_Tensor_flags, 0, XGR_INVALID_MODEL, "no node writes argument 3"},
      {"dq_datatype", TENSOR, 0, XGR_Tensor_dq_datatype, 4, XGR_UNSUPPORTED, "dq_datatype of 4"},
      {"dq_datatype", QUANTIZED, 1, XGR_QuantizedTensor_quant_params_type, 5, XGR_UNSUPPORTED, "tag 5"},
      {"dynamic_linear", QUANTIZATION, 6, XGR_PerChannel_num_scales, 2, XGR_INVALID_MODEL, "needs 3 scales"},
      {"dynamic_linear", QUANTIZATION, 8, XGR_PerGroup_group_size, 48, XGR_INVALID_MODEL, "groups of 48"},
      {"padded_convolution", NODE_TABLE, 1, 4, 9, XGR_INVALID_MODEL, "describes a filter [2,9,2,2]"},
  };
  for (size_t i = 0; i < 2 * XGR_COUNT_OF(edits); i++) {
    const edit* change = &edits[i / 2];
    const xgr_test_file file = xgr_test_payload(change->payload);
    apply(file, change);
    xgr_delegate* delegate = NULL;
    xgr_error error;
    xgr_expect_refusal(xgr_test_delegate_init(file, i % 2, NULL, &delegate, &error), &error, change->status,
                       change->words);
    free(file.data);
  }
}

static xgr_status load_and_destroy(xgr_test_file file, bool use_graph_runtime) {
  xgr_delegate* delegate = NULL;
  const xgr_status status = xgr_test_delegate_init(file, use_graph_runtime, NULL, &delegate, NULL);
  assert_int_equal(delegate != NULL, status == XGR_OK);
  xgr_delegate_destroy(delegate);
  return status;
}

static void both_identifiers_are_read_and_no_other(void** state) {
  (void)state;
  const xgr_test_file file = xgr_test_payload("dq_datatype");
  for (int digit = 0; digit <= 2; digit++) {
    file.data[7] = (uint8_t)('0' + digit);
    assert_int_equal(load_and_destroy(file, false), digit < 2 ? XGR_OK : XGR_INVALID_MODEL);
  }
  free(file.data);
}

static void a_payload_that_is_cut_short_is_refused(void** state) {
  (void)state;
  const xgr_test_file file = xgr_test_payload("plain_editable");
  /* flatc may end it with up to three bytes of padding. */
  for (size_t size = 0; size + 3 < file.size; size++) {
    assert_int_equal(load_and_destroy((xgr_test_file){file.data, size}, false), XGR_INVALID_MODEL);
  }
  free(file.data);
}

static void a_damaged_payload_loads_or_is_refused(void** state) {
  (void)state;
  static const char* const names[] = {"plain_editable", "padded_convolution", "dynamic_linear",    "filters_qcint8",
                                      "moves_qint8",    "pools_fp32",         "maximum_over_width"};
  static const uint8_t flips[] = {0x01, 0x02, 0x04, 0x80, 0xFF};
  for (size_t i = 0; i < XGR_COUNT_OF(names); i++) {
    const xgr_test_file file = xgr_test_payload(names[i]);
    size_t refusals = 0;
    for (size_t at = 0; at < file.size; at++) {
      const uint8_t flip = flips[at % XGR_COUNT_OF(flips)];
      file.data[at] ^= flip;
      const xgr_status status = load_and_destroy(file, at / 4 % 2);
      file.data[at] ^= flip;
      assert_true(status == XGR_OK || status == XGR_INVALID_MODEL || status == XGR_UNSUPPORTED ||
                  status == XGR_LIMIT_EXCEEDED);
      refusals += status != XGR_OK;
    }
    assert_in_range(refusals, file.size / 4, file.size - 1);
    free(file.data);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_lists_of_fields_and_tags_are_the_schemas),
      cmocka_unit_test(what_is_unknown_or_contradictory_is_refused_by_name),
      cmocka_unit_test(both_identifiers_are_read_and_no_other),
      cmocka_unit_test(a_payload_that_is_cut_short_is_refused),
      cmocka_unit_test(a_damaged_payload_loads_or_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
