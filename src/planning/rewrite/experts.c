/* A product with matrices that are taken from a constant table becomes a chosen_matmul, which copies none of them.
 *
 * Between the take and the product lie any reshapes and transposes, such as einsum makes. The dims of what was taken
 * are followed through those, to see which of them the product sums over. */
#include "operators/elementwise/elementwise.h"
#include "planning/rewrite/affine_weights.h"
#include "planning/rewrite/evaluate.h"
#include "planning/rewrite/match.h"
#include "planning/rewrite/rules.h"

enum { MOST_VIEWS = 16, DEEPEST_FORMULA = 5 };

/* The dims of `taken` that are not 1, in the order that a view has them. Those of its dim d start at starts[d]. */
typedef struct arrangement {
  xgr_shape taken;
  uint32_t count;
  uint32_t axes[XGR_MAX_RANK];
  uint32_t starts[XGR_MAX_RANK + 1];
} arrangement;

/* How many axes from `first` on, in that direction, multiply to `dim`; or more than there are. A file with dynamic
 * shapes fixes no dim of its inputs, so an axis may become known only here. */
static uint32_t axes_of_dim(arrangement* a, uint32_t first, uint32_t step, int64_t dim) {
  uint32_t used = 0;
  int64_t product = 1;
  for (; product > 0 && product < dim && first < a->count; first += step, used++) {
    int64_t* size = &a->taken.dims[a->axes[first]];
    *size = *size == XGR_UNKNOWN && step != 1 ? dim / product : *size;
    product *= *size;
  }
  return product == dim ? used : XGR_MAX_RANK + 1;
}

/* False if the shape splits an axis. The one dim that may be unknown takes what the others leave. */
static bool reshape(arrangement* a, const xgr_shape* shape) {
  uint32_t left = 0;
  uint32_t right = shape->rank;
  for (; left < right && shape->dims[left] != XGR_UNKNOWN && a->starts[left] <= a->count; left++) {
    a->starts[left + 1] = a->starts[left] + axes_of_dim(a, a->starts[left], 1, shape->dims[left]);
  }
  if (left == right || a->starts[left] > a->count) {
    return a->starts[left] == a->count;
  }
  for (a->starts[right] = a->count; right > left + 1 && a->starts[right] <= a->count; right--) {
    a->starts[right - 1] = a->starts[right] - axes_of_dim(a, a->starts[right] - 1, UINT32_MAX, shape->dims[right - 1]);
  }
  return a->starts[right] <= a->count && a->starts[right] >= a->starts[left];
}

/* For a view that can only add or drop dims of 1. */
static bool change_units(arrangement* a, const xgr_shape* from, const xgr_shape* to) {
  const arrangement before = *a;
  uint32_t source = 0;
  for (uint32_t d = 0; d < to->rank; d++) {
    for (; source < from->rank && from->dims[source] == 1; source++) {
    }
    source += to->dims[d] != 1;
    a->starts[d + 1] = before.starts[source <= from->rank ? source : from->rank];
  }
  return a->starts[to->rank] == a->count;
}

static void transpose(arrangement* a, const xgr_ints* order) {
  const arrangement before = *a;
  a->count = 0;
  for (uint32_t i = 0; i < order->count; i++) {
    const uint32_t dim = xgr_axis_index(order->values[i], order->count);
    for (uint32_t at = before.starts[dim]; at < before.starts[dim + 1]; at++) {
      a->axes[a->count++] = before.axes[at];
    }
    a->starts[i + 1] = a->count;
  }
}

static bool follow_view(const xgr_rewriter* rewriter, const xgr_node* view, arrangement* a) {
  const xgr_shape* result = &xgr_rewriter_array(rewriter, view->outputs[0])->shape;
  if (view->op == &xgr_op_transpose) {
    transpose(a, &((const xgr_axes_params*)view->params)->axes);
    return true;
  }
  return view->op == &xgr_op_reshape || view->op == &xgr_op_squeeze
             ? reshape(a, result)
             : change_units(a, &xgr_rewriter_array(rewriter, view->inputs[0])->shape, result);
}

static bool keeps_elements(const xgr_rewriter* rewriter, const xgr_node* node) {
  const xgr_shape* input = &xgr_rewriter_array(rewriter, node->inputs[0])->shape;
  bool keeps = node->op == &xgr_op_expand && input->rank == xgr_rank_of(rewriter, node->outputs[0]);
  for (uint32_t back = 1; keeps && back <= input->rank; back++) {
    keeps = xgr_same_dim(rewriter, node->inputs[0], back, node->outputs[0], back);
  }
  return keeps || xgr_keeps_element_order(node->op);
}

/* Gives what the views start from, or XGR_NO_VALUE. */
static xgr_value_id follow_views(const xgr_rewriter* rewriter, xgr_value_id value, uint32_t views_left,
                                 arrangement* a) {
  xgr_node node;
  if (views_left == 0 || !xgr_made_by(rewriter, value, NULL, &node) || node.input_count == 0) {
    return XGR_NO_VALUE;
  }
  if (node.op == &xgr_op_transpose || keeps_elements(rewriter, &node)) {
    const xgr_value_id source = follow_views(rewriter, node.inputs[0], views_left - 1, a);
    return source != XGR_NO_VALUE && follow_view(rewriter, &node, a) ? source : XGR_NO_VALUE;
  }
  *a = (arrangement){.taken = xgr_rewriter_array(rewriter, value)->shape};
  for (uint32_t d = 0; d < a->taken.rank; d++) {
    a->axes[a->count] = d;
    a->count += a->taken.dims[d] != 1;
    a->starts[d + 1] = a->count;
  }
  return value;
}

/* The table that `value` is a take of. Arithmetic on several takes with the same choices, as in dequantising, is done
 * to their tables instead. */
static xgr_value_id emit_table(xgr_rewriter* rewriter, xgr_value_id value, uint32_t depth_left, xgr_value_id* choices) {
  xgr_node node;
  if (depth_left == 0 || !xgr_made_by(rewriter, value, NULL, &node)) {
    return XGR_NO_VALUE;
  }
  if (node.op == &xgr_op_take) {
    xgr_digest unused = {0};
    const bool fits =
        xgr_axis_index(((const xgr_axis_params*)node.params)->axis, xgr_rank_of(rewriter, node.inputs[0])) == 0 &&
        (*choices == XGR_NO_VALUE || xgr_are_equal_values(rewriter, *choices, node.inputs[1])) &&
        xgr_describe_constant_expression(rewriter->emitter.graph, node.inputs[0], &unused);
    *choices = node.inputs[1];
    return fits ? node.inputs[0] : XGR_NO_VALUE;
  }
  xgr_value_id inputs[2];
  int64_t matrices = XGR_UNKNOWN;
  bool fits = xgr_is_elementwise(node.op) && node.input_count <= 2;
  for (uint32_t i = 0; fits && i < node.input_count; i++) {
    const xgr_array* input = xgr_rewriter_array(rewriter, node.inputs[i]);
    inputs[i] = node.inputs[i];
    if (input->is_constant && xgr_array_count(input) == 1 && input->shape.rank <= 1) {
      continue;
    }
    inputs[i] = input->shape.rank == xgr_rank_of(rewriter, value)
                    ? emit_table(rewriter, inputs[i], depth_left - 1, choices)
                    : XGR_NO_VALUE;
    const int64_t count =
        inputs[i] != XGR_NO_VALUE ? xgr_rewriter_array(rewriter, inputs[i])->shape.dims[0] : XGR_UNKNOWN;
    fits = count != XGR_UNKNOWN && xgr_dims_may_match(matrices, count);
    matrices = count;
  }
  node.inputs = inputs;
  return fits ? xgr_emit_like(rewriter, &node) : XGR_NO_VALUE;
}

typedef struct product {
  xgr_chosen_params params;
  int64_t outputs, depth;
} product;

/* The operand must be [first choices..., depth, later choices and outputs], or have those last two swapped. The depth
 * and the outputs are the table's dims, each in their order. */
static bool find_product(const arrangement* a, uint32_t rank, bool is_left, uint32_t choice_rank, product* out) {
  const uint32_t depth_dim = is_left ? rank - 1 : rank - 2;
  const uint32_t other_dim = is_left ? rank - 2 : rank - 1;
  uint32_t order[XGR_MAX_RANK];
  uint32_t count = 0;
  *out = (product){.params.count = 1, .outputs = 1, .depth = 1};
  bool fits = true;
  for (uint32_t at = 0; at < a->starts[rank - 2]; at++) {
    fits &= (order[count++] = a->axes[at]) < choice_rank;
  }
  for (uint32_t at = a->starts[other_dim]; at < a->starts[other_dim + 1]; at++) {
    order[count++] = a->axes[at];
    *(a->axes[at] < choice_rank ? &out->params.count : &out->outputs) *= a->taken.dims[a->axes[at]];
    fits &= a->taken.dims[a->axes[at]] > 0;
  }
  for (uint32_t i = 1; i < count; i++) {
    fits &= order[i - 1] < order[i];
  }
  const uint32_t first = a->starts[depth_dim];
  const uint32_t end = a->starts[depth_dim + 1];
  if (!fits || first == end || out->outputs == 1) {
    return false;
  }
  for (uint32_t at = first; at < end; at++) {
    out->depth *= a->taken.dims[a->axes[at]];
    fits &= a->axes[at] >= choice_rank && (at == first || a->axes[at - 1] < a->axes[at]);
  }
  out->params.input_major = a->axes[first] < order[count - 1];
  for (uint32_t i = 0; out->params.input_major && i < count; i++) {
    fits &= order[i] < choice_rank || order[i] > a->axes[end - 1];
  }
  return fits && out->depth > 0;
}

/* XGR_NO_VALUE if folding the table would make it larger than what it is computed from. */
static xgr_value_id emit_narrow_table(xgr_rewriter* rewriter, xgr_value_id table, const product* p) {
  const int64_t matrices = xgr_rewriter_array(rewriter, table)->shape.dims[0];
  const bool input_major = p->params.input_major;
  const xgr_shape shape = {3, {matrices, input_major ? p->depth : p->outputs, input_major ? p->outputs : p->depth}};
  xgr_value_id source = xgr_strip_exact_steps(rewriter, table);
  xgr_node node;
  if (xgr_dtype_is_float(xgr_rewriter_array(rewriter, source)->dtype) &&
      (!xgr_made_by(rewriter, source, NULL, &node) || node.op->view != NULL)) {
    return xgr_emit_with_shape(rewriter, source, &shape);
  }
  source = input_major
               ? XGR_NO_VALUE
               : xgr_emit_affine_weight(rewriter, table, (size_t)(matrices * p->outputs), (size_t)p->depth, false);
  return source != XGR_NO_VALUE ? xgr_emit_alias(&rewriter->emitter, source, &shape) : XGR_NO_VALUE;
}

static bool has_same_batch(const xgr_rewriter* rewriter, const xgr_node* matmul) {
  const uint32_t rank = xgr_rank_of(rewriter, matmul->inputs[0]);
  bool has = rank == xgr_rank_of(rewriter, matmul->inputs[1]);
  for (uint32_t back = 3; has && back <= rank; back++) {
    has = xgr_same_dim(rewriter, matmul->inputs[0], back, matmul->inputs[1], back);
  }
  return has;
}

static xgr_value_id emit_chosen(xgr_rewriter* rewriter, const xgr_node* node, bool is_left) {
  xgr_emitter* emitter = &rewriter->emitter;
  const xgr_shape shape = xgr_rewriter_array(rewriter, node->inputs[!is_left])->shape;
  arrangement a;
  product p;
  xgr_value_id choices = XGR_NO_VALUE;
  xgr_value_id table = follow_views(rewriter, node->inputs[!is_left], MOST_VIEWS, &a);
  table = table != XGR_NO_VALUE ? emit_table(rewriter, table, DEEPEST_FORMULA, &choices) : XGR_NO_VALUE;
  if (table == XGR_NO_VALUE || choices == XGR_NO_VALUE || xgr_array_count(xgr_rewriter_array(rewriter, table)) == 0 ||
      !find_product(&a, shape.rank, is_left, xgr_rank_of(rewriter, choices), &p) || !has_same_batch(rewriter, node)) {
    return XGR_NO_VALUE;
  }
  table = emit_narrow_table(rewriter, table, &p);
  if (table == XGR_NO_VALUE) {
    return XGR_NO_VALUE;
  }
  const xgr_value_id x = is_left ? xgr_emit_move_axis(emitter, node->inputs[1], -1, -2) : node->inputs[0];
  const xgr_dtype dtype = xgr_rewriter_array(rewriter, node->outputs[0])->dtype;
  const xgr_value_id result = xgr_emit_as(emitter, dtype, &xgr_op_chosen_matmul, &p.params, x, table, choices);
  return is_left ? xgr_emit_move_axis(emitter, result, -1, -2) : result;
}

bool xgr_recognize_experts(xgr_rewriter* rewriter, const xgr_node* node) {
  if (node->op != &xgr_op_matmul || !xgr_is_float32_or_half(rewriter, node->inputs[0]) ||
      !xgr_is_float32_or_half(rewriter, node->inputs[1]) || !xgr_is_float32_or_half(rewriter, node->outputs[0])) {
    return false;
  }
  xgr_value_id result = emit_chosen(rewriter, node, false);
  result = result != XGR_NO_VALUE ? result : emit_chosen(rewriter, node, true);
  return result != XGR_NO_VALUE && xgr_replace(rewriter, node->outputs[0], result);
}
