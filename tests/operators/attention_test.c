#include "support/node.h"

enum { QUERY, KEY, VALUE, MASK, START };

static xgr_real element(const xgr_reals* array, int64_t batch, int64_t head, int64_t row, int64_t column) {
  return array->values[xgr_position(&array->shape, (const int64_t[]){batch, head, row, column}, 4)];
}

/* `at` is the batch, the row and the head. */
static xgr_real weight_of(const xgr_reference_call* call, const int64_t* at, int64_t group, int64_t key) {
  const xgr_reals* in = call->inputs;
  const int64_t depth = in[QUERY].shape.dims[3];
  const int64_t start = in[START].values != NULL ? (int64_t)in[START].values[0] : 0;
  if ((in[START].values != NULL && key >= start + in[QUERY].shape.dims[2]) ||
      (xgr_attribute_int(call, "causal", 0, 0) != 0 && key > start + at[1])) {
    return 0;
  }
  xgr_real score = 0;
  for (int64_t d = 0; d < depth; d++) {
    score += element(&in[QUERY], at[0], at[2], at[1], d) * element(&in[KEY], at[0], group, key, d);
  }
  score *= xgr_attribute_real(call, "scale", 1 / sqrt((double)depth));
  if (in[MASK].values == NULL) {
    return exp((double)score);
  }
  const xgr_real mask = element(&in[MASK], at[0], at[2], at[1], key);
  return call->node->inputs[MASK][0] == 'b' ? mask * exp((double)score) : exp((double)(score + mask));
}

static void attention(xgr_reference_call* call) {
  const int64_t* q = call->inputs[QUERY].shape.dims;
  const int64_t* v = call->inputs[VALUE].shape.dims;
  call->outputs[0] = xgr_reals_make((xgr_shape){4, {q[0], q[2], q[1], v[3]}}, call->region);
  for (int64_t row = 0; row < q[0] * q[1] * q[2]; row++) {
    int64_t at[4];
    xgr_index_at(&call->outputs[0].shape, row * v[3], at);
    const int64_t group = at[2] / (q[1] / v[1]);
    xgr_real* out = call->outputs[0].values + row * v[3];
    xgr_real total = 0;
    for (int64_t key = 0; key < v[2]; key++) {
      const xgr_real weight = weight_of(call, at, group, key);
      total += weight;
      for (int64_t e = 0; e < v[3]; e++) {
        out[e] += weight * element(&call->inputs[VALUE], at[0], group, key, e);
      }
    }
    for (int64_t e = 0; e < v[3]; e++) {
      out[e] = total == 0 && xgr_attribute_int(call, "zero_masked_rows", 0, 0) != 0 ? 0 : out[e] / total;
    }
  }
}

static void blocks_of_rows_match_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      attention,
      {IN_TREE,
       "attention",
       {"f32 [2,2,13,5] [1,2,53,5]", "f32 [2,2,17,5] [1,1,35,5]", "f32 [2,2,17,19] [1,1,35,3]"},
       NULL,
       {NULL},
       "attention_f32"},
      {IN_TREE, "attention", {"f32 [1,4,15,9]", "f32 [1,2,21,9]", "f32 [1,2,21,9]", "f32 [15,21]"}, "scale=0.25"},
      {IN_TREE,
       "attention",
       {"f32 [2,1,14,3]", "f32 [2,1,2,3]", "f32 [2,1,2,3]", "bool [2,1,14,2]"},
       "zero_masked_rows=1"},
      {IN_TREE, "attention", {"f32 [2,1,14,3]", "f32 [2,1,2,3]", "f32 [2,1,2,3]", "bool [14,2]"}},
      {IN_TREE,
       "attention",
       {"f32 [1,2,50,4]", "f32 [1,1,300,4]", "f32 [1,1,300,4]", "none", "i64 [] {0} {233} {3}"},
       "causal=1"},
      {IN_TREE, "attention", {"f32 [1,2,115,4]", "f32 [1,1,270,4]", "f32 [1,1,270,7]", "f32 [115,270]"}});
}

static void constants_with_no_heads_give_nothing(void** state) {
  (void)state;
  XGR_CHECK_NODES(NULL, {EITHER,
                         "attention",
                         {"const f32 [1,0,2,4]", "const f32 [1,0,2,4]", "const f32 [1,0,2,4]"},
                         NULL,
                         {"[1,2,0,4] {}"}});
}

static void a_few_rows_match_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      attention,
      {IN_TREE,
       "attention",
       {"f32 [2,3,1,11]", "f32 [2,1,270,11]", "f32 [2,1,270,67]", "none", "i64 [] {0} {32} {269}"},
       "causal=1"},
      {IN_TREE,
       "attention",
       {"f32 [1,4,3,8]", "f32 [1,2,45,8]", "f32 [1,2,45,8]", "none", "i64 [] {0} {40}"},
       "causal=1"},
      {IN_TREE, "attention", {"f32 [2,2,1,5]", "f32 [2,2,37,5]", "f32 [2,2,37,5]", "f32 [2,1,1,37]"}},
      {IN_TREE,
       "attention",
       {"f32 [1,1,2,5]", "f32 [1,1,3,5]", "f32 [1,1,3,5]", "bool [2,3] {0,0,0,0,1,0} {0,0,0,0,0,0}"},
       "zero_masked_rows=1"},
      {IN_TREE, "attention", {"f32 [1,1,2,5]", "f32 [1,1,3,5]", "f32 [1,1,3,5]", "bool [2,3] {0,0,0,1,1,0}"}});
}

static void other_formats_take_masks_too(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      attention, {IN_TREE, "attention", {"f16 [1,2,3,5]", "f16 [1,1,4,5]", "f16 [1,1,4,5]", "f16 [3,4]"}},
      {IN_TREE, "attention", {"f64 [1,1,2,5]", "f64 [1,1,3,5]", "f64 [1,1,3,5]", "bool [2,3] {0,0,0,1,1,0}"}},
      {IN_TREE,
       "attention",
       {"f64 [1,1,2,5]", "f64 [1,1,3,5]", "f64 [1,1,3,5]", "bool [2,3] {0,0,0,1,1,0}"},
       "zero_masked_rows=1"});
}

/* As in PyTorch, float32 has no room for a score beside such a mask, so the row weighs its values alike. */
static void a_huge_mask_swallows_the_scores(void** state) {
  (void)state;
  XGR_CHECK_NODES(NULL,
                  {IN_TREE,
                   "attention",
                   {"f32 [1,1,1,1] {2}", "f32 [1,1,2,1] {0,3}", "f32 [1,1,2,1] {1,5}", "f32 [1,2] {-1e9,-1e9}"},
                   NULL,
                   {"[1,1,1,1] {3}"}},
                  {IN_TREE,
                   "attention",
                   {"bf16 [1,1,1,1] {2}", "bf16 [1,1,2,1] {0,3}", "bf16 [1,1,2,1] {1,5}", "bf16 [1,2] {-1e9,-1e9}"},
                   NULL,
                   {"[1,1,1,1] {3}"}});
}

/* The first row's scores are all minus infinity. PyTorch multiplies its weights of 0 with the values all the same. */
static void an_infinite_value_without_weight_gives_nan(void** state) {
  (void)state;
  XGR_CHECK_NODES(NULL,
                  {IN_TREE,
                   "attention",
                   {"f32 [1,1,2,1] {inf,1}", "f32 [1,1,2,1] {-1,-1}", "f32 [1,1,2,2] {inf,1,2,3}"},
                   "zero_masked_rows=1",
                   {"[1,2,1,2] {nan,0,inf,2}"}},
                  {IN_TREE,
                   "attention",
                   {"f64 [1,1,2,1] {1,1}", "f64 [1,1,2,1] {1,1}", "f64 [1,1,2,2] {inf,1,2,3}", "bool [2,2] {0,0,0,1}"},
                   "zero_masked_rows=1",
                   {"[1,2,1,2] {nan,0,nan,3}"}},
                  {IN_TREE,
                   "attention",
                   {"f32 [1,1,2,1] {1,1}", "f32 [1,1,2,1] {1,1}", "f32 [1,1,2,2] {inf,1,2,3}", "bool [2,2] {0,0,0,1}"},
                   "zero_masked_rows=1",
                   {"[1,2,1,2] {nan,0,nan,3}"}});
}

static void mismatched_operands_are_refused(void** state) {
  (void)state;
  XGR_CHECK_REFUSALS({"[1,1,3,4]", "attention", {"f32 [1,1,2,5]", "f32 [1,1,3,4]", "f32 [1,1,3,5]"}},
                     {"the start must be one integer",
                      "attention",
                      {"f32 [1,1,2,5]", "f32 [1,1,3,5]", "f32 [1,1,3,5]", "none", "f32 []"}});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(blocks_of_rows_match_the_reference),
      cmocka_unit_test(constants_with_no_heads_give_nothing),
      cmocka_unit_test(a_few_rows_match_the_reference),
      cmocka_unit_test(other_formats_take_masks_too),
      cmocka_unit_test(a_huge_mask_swallows_the_scores),
      cmocka_unit_test(mismatched_operands_are_refused),
      cmocka_unit_test(an_infinite_value_without_weight_gives_nan),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
