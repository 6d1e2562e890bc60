#include "generate/sampler.h"

#include <math.h>

#include "core/status.h"

static xgr_status check_range(const char* name, float value, float most, const char* range, xgr_error* error) {
  return value >= 0 && value <= most && isfinite(value)
             ? XGR_OK
             : xgr_fail(error, XGR_INVALID_ARGUMENT, "%s must be %s, not %g", name, range, (double)value);
}

xgr_status xgr_check_sampling(const xgr_generation* generation, xgr_error* error) {
  XGR_TRY(check_range("temperature", generation->temperature, INFINITY, "finite and 0 or more", error));
  XGR_TRY(check_range("repetition_penalty", generation->repetition_penalty, INFINITY, "finite and 0 or more", error));
  XGR_TRY(check_range("top_p", generation->top_p, 1, "from 0 to 1", error));
  return check_range("min_p", generation->min_p, 1, "from 0 to 1", error);
}

/* Once for each token, however often it has come. */
static void penalize(const xgr_choice* choice, float penalty, xgr_candidate* scratch) {
  for (size_t i = 0; i < choice->token_count; i++) {
    const float logit = choice->logits[choice->tokens[i]];
    scratch[choice->tokens[i]].weight = logit < 0 ? logit * penalty : logit / penalty;
  }
  for (size_t i = 0; i < choice->token_count; i++) {
    choice->logits[choice->tokens[i]] = scratch[choice->tokens[i]].weight;
  }
}

static xgr_status find_likeliest(const xgr_choice* choice, int64_t* out_token, xgr_error* error) {
  float best = -INFINITY;
  for (size_t i = 0; i < choice->vocabulary_size; i++) {
    if (!(choice->logits[i] <= best)) {
      best = choice->logits[i];
      *out_token = (int64_t)i;
      if (isnan(best)) {
        return xgr_fail(error, XGR_INVALID_ARGUMENT, "the logit of token %zu is NaN", i);
      }
    }
  }
  return best > -INFINITY ? XGR_OK : xgr_fail(error, XGR_INVALID_ARGUMENT, "every token is masked");
}

typedef struct candidates {
  xgr_candidate* items;
  size_t count;
} candidates;

/* The likeliest weighs 1. */
static candidates weigh(const xgr_choice* choice, float best, float temperature, xgr_candidate* scratch) {
  candidates all = {scratch, 0};
  for (size_t i = 0; i < choice->vocabulary_size; i++) {
    const float weight = choice->logits[i] == best ? 1 : expf((choice->logits[i] - best) / temperature);
    scratch[all.count] = (xgr_candidate){weight, (uint32_t)i};
    all.count += weight > 0;
  }
  return all;
}

static double total_weight(candidates set) {
  double total = 0;
  for (size_t i = 0; i < set.count; i++) {
    total += (double)set.items[i].weight;
  }
  return total;
}

static bool is_likelier(xgr_candidate a, xgr_candidate b) {
  return a.weight > b.weight || (a.weight == b.weight && a.token < b.token);
}

static void sift_down(candidates heap, size_t at) {
  const xgr_candidate moved = heap.items[at];
  for (size_t child = 2 * at + 1; child < heap.count; at = child, child = 2 * at + 1) {
    child += child + 1 < heap.count && is_likelier(heap.items[child + 1], heap.items[child]);
    if (!is_likelier(heap.items[child], moved)) {
      break;
    }
    heap.items[at] = heap.items[child];
  }
  heap.items[at] = moved;
}

/* The fewest of the likeliest that weigh `enough`, or `most` of them. A heap sorts only those, where qsort would sort
 * the vocabulary, and allocate. */
static candidates keep_likeliest(candidates heap, size_t most, double enough) {
  const size_t count = heap.count;
  for (size_t i = count / 2; i-- > 0;) {
    sift_down(heap, i);
  }
  for (double kept = 0; heap.count > 0 && count - heap.count < most && kept < enough;) {
    const xgr_candidate top = heap.items[0];
    heap.items[0] = heap.items[--heap.count];
    sift_down(heap, 0);
    heap.items[heap.count] = top;
    kept += (double)top.weight;
  }
  return (candidates){heap.items + heap.count, count - heap.count};
}

static candidates drop_below(candidates set, float least) {
  candidates kept = {set.items, 0};
  for (size_t i = 0; i < set.count; i++) {
    kept.items[kept.count] = set.items[i];
    kept.count += set.items[i].weight >= least;
  }
  return kept;
}

/* Those below `negligible` weigh less together than what is left out, so the heap can do without them. */
static candidates keep_share(candidates set, double share) {
  const double total = total_weight(set);
  const float negligible = (float)((1 - share) * total / (double)(set.count + 1));
  return keep_likeliest(drop_below(set, negligible), SIZE_MAX, share * total);
}

/* SplitMix64's number of that index. */
static uint64_t random_bits(uint64_t seed, uint64_t index) {
  uint64_t x = seed + (index + 1) * UINT64_C(0x9E3779B97F4A7C15);
  x = (x ^ x >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
  x = (x ^ x >> 27) * UINT64_C(0x94D049BB133111EB);
  return x ^ x >> 31;
}

static uint32_t draw(candidates set, uint64_t bits) {
  double left = (double)(bits >> 11) * 0x1p-53 * total_weight(set);
  size_t at = 0;
  for (; at + 1 < set.count && left >= (double)set.items[at].weight; at++) {
    left -= (double)set.items[at].weight;
  }
  return set.items[at].token;
}

xgr_status xgr_sample(const xgr_generation* generation, const xgr_choice* choice, xgr_candidate* scratch,
                      int64_t* out_token, xgr_error* error) {
  if (generation->repetition_penalty > 0) {
    penalize(choice, generation->repetition_penalty, scratch);
  }
  if (generation->mask != NULL) {
    generation->mask(generation->context, choice);
  }
  XGR_TRY(find_likeliest(choice, out_token, error));
  if (generation->temperature == 0) {
    return XGR_OK;
  }
  candidates set = weigh(choice, choice->logits[*out_token], generation->temperature, scratch);
  if (generation->top_k > 0 && generation->top_k < set.count) {
    set = keep_likeliest(set, generation->top_k, (double)INFINITY);
  }
  if (generation->top_p > 0 && generation->top_p < 1) {
    set = keep_share(set, (double)generation->top_p);
  }
  *out_token = draw(drop_below(set, generation->min_p), random_bits(generation->seed, choice->token_count));
  return XGR_OK;
}
