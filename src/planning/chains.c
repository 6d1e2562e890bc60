/* Joins float32 elementwise nodes into chains. */
#include "operators/chain.h"
#include "planning/match.h"
#include "planning/rules.h"

typedef struct builder {
  const xgr_rewriter* rewriter;
  xgr_chain_params params;
  xgr_value_id inputs[XGR_CHAIN_INPUTS];
  uint32_t input_count;
  bool fits;
} builder;

static bool is_link(const xgr_rewriter* rewriter, const xgr_node* node) {
  bool is = (node->op == &xgr_op_chain || xgr_chain_takes(node->op)) && xgr_is_float32(rewriter, node->outputs[0]);
  for (uint32_t i = 0; is && i < node->input_count; i++) {
    is = xgr_is_float32(rewriter, node->inputs[i]);
  }
  return is;
}

static uint8_t add_input(builder* b, xgr_value_id value) {
  uint32_t index = 0;
  while (index < b->input_count && b->inputs[index] != value) {
    index++;
  }
  b->fits = b->fits && index < XGR_CHAIN_INPUTS;
  if (b->fits && index == b->input_count) {
    b->inputs[b->input_count++] = value;
  }
  return (uint8_t)index;
}

static uint8_t add_link(builder* b, xgr_link link) {
  b->fits = b->fits && b->params.link_count < XGR_CHAIN_LINKS;
  if (b->fits) {
    b->params.links[b->params.link_count++] = link;
  }
  return (uint8_t)(XGR_CHAIN_INPUTS + b->params.link_count - 1);
}

static uint8_t add_chain(builder* b, const xgr_node* node) {
  const xgr_chain_params* params = node->params;
  const int64_t first = b->params.link_count;
  uint8_t result = 0;
  for (int64_t i = 0; i < params->link_count; i++) {
    xgr_link link = params->links[i];
    for (size_t k = 0; k < 2; k++) {
      const uint8_t operand = link.operands[k];
      link.operands[k] = operand < XGR_CHAIN_INPUTS    ? add_input(b, node->inputs[operand])
                         : operand == XGR_CHAIN_NUMBER ? operand
                                                       : (uint8_t)(operand + first);
    }
    result = add_link(b, link);
  }
  return result;
}

/* A producer that is broadcast afterwards would be computed many times over. */
static bool may_be_broadcast(const xgr_shape* operand, const xgr_shape* result) {
  bool may = false;
  for (uint32_t back = 1; back <= result->rank; back++) {
    may = may || (xgr_shape_back(operand, back) == 1 && xgr_shape_back(result, back) != 1);
  }
  return may;
}

/* Adds the node, and those of its producers that are in the mask `inlined`. */
static uint8_t add_node(builder* b, const xgr_node* node, uint32_t inlined) {
  if (node->op == &xgr_op_chain) {
    return add_chain(b, node);
  }
  xgr_link link = {.op = node->op, .range = node->range};
  for (uint32_t k = 0; k < node->input_count; k++) {
    const xgr_value_id input = node->inputs[k];
    xgr_node producer;
    double number = 0;
    if ((inlined >> k & 1U) != 0 && xgr_made_by(b->rewriter, input, NULL, &producer)) {
      link.operands[k] = add_node(b, &producer, 0);
    } else if (node->input_count == 2 && link.operands[0] != XGR_CHAIN_NUMBER &&
               xgr_array_count(xgr_rewriter_array(b->rewriter, input)) == 1 &&
               xgr_rank_of(b->rewriter, input) <= xgr_rank_of(b->rewriter, node->inputs[1 - k]) &&
               xgr_match_number(b->rewriter, input, &number)) {
      link.operands[k] = XGR_CHAIN_NUMBER;
      link.number = (float)number;
    } else {
      link.operands[k] = add_input(b, input);
    }
  }
  link.operands[1] = link.operands[node->input_count - 1];
  return add_link(b, link);
}

bool xgr_join_chain(xgr_rewriter* rewriter, const xgr_node* node) {
  uint32_t joinable = 0;
  for (uint32_t k = 0; node->op != &xgr_op_chain && is_link(rewriter, node) && k < node->input_count; k++) {
    xgr_node producer;
    const bool joins = xgr_made_by(rewriter, node->inputs[k], NULL, &producer) && is_link(rewriter, &producer) &&
                       xgr_has_one_reader(rewriter, node->inputs[k]) &&
                       !may_be_broadcast(&xgr_rewriter_array(rewriter, node->inputs[k])->shape,
                                         &xgr_rewriter_array(rewriter, node->outputs[0])->shape);
    joinable |= (uint32_t)joins << k;
  }
  for (uint32_t inlined = joinable; inlined > 0; inlined = (inlined - 1) & joinable) {
    builder b = {.rewriter = rewriter, .fits = true};
    add_node(&b, node, inlined);
    if (b.fits) {
      const xgr_node_spec spec = {
          .op = &xgr_op_chain, .params = &b.params, .inputs = b.inputs, .input_count = b.input_count};
      return xgr_replace(rewriter, node->outputs[0], xgr_emit_node(&rewriter->emitter, &spec));
    }
  }
  return false;
}
