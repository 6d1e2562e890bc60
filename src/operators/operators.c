#include "operators/operators.h"

#include <string.h>

#include "core/numbers.h"
#include "ir/builder.h"

static const xgr_op* const all_operators[] = {
#define XGR_OP(name) XGR_IF_KEPT(op_##name, &xgr_op_##name),
#include "core/parts.h"
#include "operators/operators.inc"
#undef XGR_OP
};

const xgr_op* xgr_op_find(const char* name) {
  for (size_t i = 0; i < XGR_COUNT_OF(all_operators); i++) {
    if (all_operators[i] != NULL && strcmp(all_operators[i]->name, name) == 0) {
      return all_operators[i];
    }
  }
  return NULL;
}

xgr_status xgr_graph_add_node(xgr_graph* graph, const char* op, const xgr_value_id* inputs, size_t input_count,
                              const xgr_node_options* options, xgr_value_id* out_values, size_t output_count,
                              xgr_error* error) {
  const xgr_op* found = op != NULL ? xgr_op_find(op) : NULL;
  if (found == NULL) {
    return xgr_fail(error, XGR_NOT_FOUND, "there is no operator \"%s\"" XGR_PARTS_HINT, op != NULL ? op : "");
  }
  return xgr_graph_add_node_of(graph, found, inputs, input_count, options, out_values, output_count, error);
}
