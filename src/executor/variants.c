#include "executor/variants.h"

#include <string.h>

#include "operators/control/control.h"

static void destroy(xgr_variant* variant) {
  xgr_executor_destroy(variant->executor);
  xgr_plan_destroy(variant->plan);
  *variant = (xgr_variant){0};
}

static xgr_digest numbers_of(const xgr_call* call) {
  const xgr_deferred_params* params = call->params;
  xgr_digest digest = {0};
  for (uint32_t i = 0; i < params->number_count; i++) {
    xgr_digest_add(&digest, call->inputs[i]->data, xgr_array_size(call->inputs[i]));
  }
  return digest;
}

static xgr_status build(xgr_variants* variants, const xgr_invocation* step, xgr_variant* variant, xgr_error* error) {
  const xgr_deferred_params* params = step->call.params;
  xgr_graph* graph = NULL;
  XGR_TRY(xgr_graph_create(&step->context->allocator, &graph, error));
  const xgr_status status = params->build(params->context, &step->call, variants->built_count++, graph, error);
  if (status != XGR_OK) {
    xgr_graph_destroy(graph);
    return status;
  }
  XGR_TRY(xgr_plan_create(graph, step->shared, &variant->plan, error));
  return xgr_executor_create(variant->plan, &variants->options, &variant->executor, error);
}

xgr_status xgr_variants_choose(xgr_variants* variants, const xgr_invocation* step, xgr_error* error) {
  xgr_variant* items = variants->items;
  const xgr_digest numbers = numbers_of(&step->call);
  size_t place = 0;
  while (place < XGR_KEPT_VARIANTS &&
         !(items[place].executor != NULL && xgr_digests_equal(items[place].numbers, numbers))) {
    place++;
  }
  if (place == XGR_KEPT_VARIANTS) {
    /* The oldest goes only afterwards, so the weights that it has packed are found again. */
    xgr_variant built = {.numbers = numbers};
    const xgr_watch watch = xgr_set_watch((xgr_watch){0}); /* A cancel would leave folded weights half made. */
    const xgr_status status = build(variants, step, &built, error);
    (void)xgr_set_watch(watch);
    destroy(status == XGR_OK ? &items[--place] : &built);
    XGR_TRY(status);
    items[place] = built;
  }
  const xgr_variant chosen = items[place];
  memmove(items + 1, items, place * sizeof *items);
  items[0] = chosen;
  return XGR_OK;
}

void xgr_variants_clear(xgr_variants* variants) {
  for (size_t i = 0; i < XGR_KEPT_VARIANTS; i++) {
    destroy(&variants->items[i]);
  }
}
