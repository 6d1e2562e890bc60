/* Greedy placement: intervals are taken in some order, and each goes into the tightest gap between those already placed
 * that are live with it. Largest first usually meets the lower bound; where it does not, other orders are tried. */
#include "memory/placement.h"

#include <stdlib.h>

#include "core/limits.h"
#include "core/numbers.h"

/* Past this many neighbours in all, the remaining intervals are stacked on top rather than fitted. */
enum { NEIGHBOURS_PER_INTERVAL = 64, FREE_NEIGHBOURS = 1 << 22 };

typedef struct ranked {
  uint64_t key;
  size_t index;
} ranked;

typedef struct placer {
  const xgr_interval* intervals;
  size_t count;
  size_t leaf_count;
  uint32_t* reach; /* A binary tree over the intervals: 1 + the latest last_step placed below each node. */
  size_t* offsets; /* Of the order that is being tried. */
  ranked* order;
  ranked* neighbours; /* Keyed by offset. */
  size_t neighbour_count;
  size_t* live_sizes; /* For each interval, the bytes that are live at its first step. */
} placer;

static size_t padded_size(const xgr_interval* interval) {
  return interval->size > 0 ? xgr_round_up(interval->size + XGR_OVERREAD, XGR_ALIGNMENT) : 0;
}

static int compare_ranked(const void* left, const void* right) {
  const ranked* a = left;
  const ranked* b = right;
  return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : (a->index > b->index) - (a->index < b->index);
}

/* `node` covers `width` intervals from `begin`. */
static void find_neighbours(placer* p, const xgr_interval* of, size_t node, size_t begin, size_t width) {
  if (p->reach[node] <= of->first_step || p->intervals[begin].first_step > of->last_step) {
    return;
  }
  if (width == 1) {
    p->neighbours[p->neighbour_count++] = (ranked){p->offsets[begin], begin};
    return;
  }
  find_neighbours(p, of, 2 * node, begin, width / 2);
  find_neighbours(p, of, 2 * node + 1, begin + width / 2, width / 2);
}

static size_t tightest_gap(placer* p, const xgr_interval* interval) {
  p->neighbour_count = 0;
  find_neighbours(p, interval, 1, 0, p->leaf_count);
  qsort(p->neighbours, p->neighbour_count, sizeof(ranked), compare_ranked);
  size_t best_gap = SIZE_MAX;
  size_t best_offset = 0;
  size_t end = 0;
  for (size_t i = 0; i < p->neighbour_count; i++) {
    const size_t start = (size_t)p->neighbours[i].key;
    if (start >= end + padded_size(interval) && start - end < best_gap) {
      best_gap = start - end;
      best_offset = end;
    }
    end = xgr_max_size(end, start + padded_size(&p->intervals[p->neighbours[i].index]));
  }
  return best_gap != SIZE_MAX ? best_offset : end;
}

/* The higher, the sooner it is placed. */
typedef uint64_t priority(const placer* p, size_t index);

static uint64_t by_size(const placer* p, size_t index) { return p->intervals[index].size; }

static uint64_t by_lifetime(const placer* p, size_t index) {
  return p->intervals[index].last_step - p->intervals[index].first_step;
}

static uint64_t by_crowding(const placer* p, size_t index) { return p->live_sizes[index]; }

static uint64_t by_time(const placer* p, size_t index) { return p->count - index; }

static size_t place_in_order(placer* p, priority* rank) {
  for (size_t i = 0; i < p->count; i++) {
    p->order[i] = (ranked){~rank(p, i), i};
  }
  qsort(p->order, p->count, sizeof(ranked), compare_ranked);
  for (size_t node = 0; node < 2 * p->leaf_count; node++) {
    p->reach[node] = 0;
  }
  size_t total = 0;
  size_t work = 0;
  for (size_t i = 0; i < p->count; i++) {
    const size_t index = p->order[i].index;
    const xgr_interval* interval = &p->intervals[index];
    if (interval->size == 0) {
      p->offsets[index] = 0;
      continue;
    }
    const size_t offset =
        work < FREE_NEIGHBOURS + NEIGHBOURS_PER_INTERVAL * p->count ? tightest_gap(p, interval) : total;
    p->offsets[index] = xgr_min_size(offset, XGR_MAX_ARENA_SIZE); /* Past that, nothing fits and nothing overflows. */
    work += p->neighbour_count;
    total = xgr_max_size(total, p->offsets[index] + padded_size(interval));
    for (size_t node = p->leaf_count + index; node > 0 && p->reach[node] <= interval->last_step; node /= 2) {
      p->reach[node] = interval->last_step + 1;
    }
  }
  return total;
}

/* Fills `live_sizes`, and returns the largest. */
static size_t measure_live_sizes(placer* p) {
  for (size_t i = 0; i < p->count; i++) {
    p->order[i] = (ranked){p->intervals[i].last_step, i};
  }
  qsort(p->order, p->count, sizeof(ranked), compare_ranked);
  uint64_t live = 0;
  size_t most = 0;
  size_t ended = 0;
  for (size_t i = 0; i < p->count; i++) {
    for (; p->order[ended].key < p->intervals[i].first_step; ended++) {
      live -= padded_size(&p->intervals[p->order[ended].index]);
    }
    live += padded_size(&p->intervals[i]);
    p->live_sizes[i] = live < XGR_MAX_ARENA_SIZE ? (size_t)live : XGR_MAX_ARENA_SIZE;
    most = xgr_max_size(most, p->live_sizes[i]);
  }
  return most;
}

static xgr_placement place_best(placer* p, xgr_interval* intervals) {
  static priority* const orders[] = {by_size, by_crowding, by_lifetime, by_time};
  xgr_placement best = {.size = SIZE_MAX, .lower_bound = measure_live_sizes(p)};
  const size_t good_enough = best.lower_bound + best.lower_bound / 50;
  for (size_t k = 0; k < XGR_COUNT_OF(orders) && best.size > good_enough; k++) {
    const size_t size = place_in_order(p, orders[k]);
    for (size_t i = 0; size < best.size && i < p->count; i++) {
      intervals[i].offset = p->offsets[i];
    }
    best.size = xgr_min_size(best.size, size);
  }
  return best;
}

xgr_status xgr_place_intervals(xgr_allocator allocator, xgr_interval* intervals, size_t count,
                               xgr_placement* out_placement, xgr_error* error) {
  placer p = {.intervals = intervals, .count = count, .leaf_count = 1};
  while (p.leaf_count < count) {
    p.leaf_count *= 2;
  }
  /* There are fewer than 2 * count + 1 leaves, so the tree has at most four nodes for each interval, and two more. */
  p.order = xgr_allocate(allocator, count + 1, 2 * sizeof(ranked) + 2 * sizeof(size_t) + 4 * sizeof(uint32_t));
  if (p.order == NULL) {
    return xgr_out_of_memory(error);
  }
  p.neighbours = p.order + count;
  p.offsets = (size_t*)(p.neighbours + count);
  p.live_sizes = p.offsets + count;
  p.reach = (uint32_t*)(p.live_sizes + count);
  *out_placement = place_best(&p, intervals);
  xgr_free(allocator, p.order);
  return out_placement->size <= XGR_MAX_ARENA_SIZE
             ? XGR_OK
             : xgr_fail(error, XGR_LIMIT_EXCEEDED, "these shapes need an arena of over %zu bytes", XGR_MAX_ARENA_SIZE);
}
