/* The part of pthreadpool's interface that XNNPACK calls, served by our pool. Each function is a nest of loops, of
 * which the last one or two may go in tiles. The flags are ignored: tasks run in the caller's floating-point mode, and
 * the caller says when workers rest. So is the kind of core: every task is told the first. */
#include "core/numbers.h"
#include "core/parallel/cancel.h"
#include "core/parallel/pool.h"

/* XNNPACK makes elementwise work one tile for each thread, in bytes. That is cut up, so that it can be cancelled. */
enum { MOST_DIMS = 6, RANGES_PER_THREAD = 32, LARGEST_FLAT_TILE = 1 << 22 };

typedef void any_function(void);

typedef struct nest {
  any_function* function;
  void* context;
  size_t rank;
  size_t ranges[MOST_DIMS];
  size_t tiles[MOST_DIMS];
} nest;

static inline void locate(const nest* loops, size_t rank, size_t item, size_t* at) {
  for (size_t d = rank; d-- > 0;) {
    const size_t count = item > 0 ? xgr_divide_up(loops->ranges[d], loops->tiles[d]) : 1;
    at[d] = item % count * loops->tiles[d];
    item /= count;
  }
}

static inline void advance(const nest* loops, size_t rank, size_t* at) {
  for (size_t d = rank; d-- > 0 && (at[d] += loops->tiles[d]) >= loops->ranges[d];) {
    at[d] = 0;
  }
}

static void run(pthreadpool_t pool, xgr_task* task, const nest* loops) {
  size_t count = 1;
  for (size_t d = 0; d < loops->rank; d++) {
    count *= xgr_divide_up(loops->ranges[d], loops->tiles[d]);
  }
  if (count > 0) {
    const size_t shared = xgr_min_size(count, RANGES_PER_THREAD * xgr_pool_thread_count(pool));
    xgr_pool_run(pool, &(xgr_pool_loop){task, loops, count, 1, shared, 1});
  }
}

size_t pthreadpool_get_threads_count(pthreadpool_t threadpool) { return xgr_pool_thread_count(threadpool); }

#define LIST(...) __VA_ARGS__
#define TILE(d) xgr_min_size(loops->tiles[d], loops->ranges[d] - at[d])
#define UARCH uint32_t uarch __attribute__((unused)), uint32_t most_uarch __attribute__((unused))

/* Defines pthreadpool_parallelize_NAME, which takes PARAMETERS between the context and the flags, and whose function is
 * a pthreadpool_task_TASK_t that takes ARGUMENTS after the context. */
#define DEFINE_NEST(NAME, TASK, RANK, PARAMETERS, RANGES, TILES, ARGUMENTS)                                    \
  static void run_##NAME(const void* context, size_t thread, size_t begin, size_t end) {                       \
    (void)thread;                                                                                              \
    const nest* loops = context;                                                                               \
    xgr_pacer pacer = {0};                                                                                     \
    size_t at[RANK];                                                                                           \
    locate(loops, RANK, begin, at);                                                                            \
    do {                                                                                                       \
      ((pthreadpool_task_##TASK##_t)loops->function)(loops->context, LIST ARGUMENTS);                          \
      advance(loops, RANK, at);                                                                                \
    } while (++begin < end && !xgr_paced_is_cancelled(&pacer));                                                \
  }                                                                                                            \
  void pthreadpool_parallelize_##NAME(pthreadpool_t pool, pthreadpool_task_##TASK##_t function, void* context, \
                                      LIST PARAMETERS, uint32_t flags) {                                       \
    (void)flags;                                                                                               \
    run(pool, run_##NAME, &(nest){(any_function*)function, context, RANK, {LIST RANGES}, {LIST TILES}});       \
  }

/* XNNPACK goes through a product by rows, and so reads all of the weights again for every few. Where they are the
 * larger side, the columns go outermost instead, in strips that stay in the cache. Every width of its kernels divides a
 * strip. The nest is columns, rows and columns again, and one of the two loops over columns has a single turn. */
enum { STRIP = 64 };
#define GOES_BY_STRIPS (j > i && i > tile_i && tile_j > STRIP)
#define MATRIX_RANGES (GOES_BY_STRIPS ? j : 1, i, GOES_BY_STRIPS ? 1 : j)
#define MATRIX_TILES (STRIP, tile_i, tile_j)
#define MATRIX_TILE at[1], at[0] + at[2], TILE(1), xgr_max_size(TILE(0), TILE(2))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
DEFINE_NEST(1d, 1d, 1, (size_t i), (i), (1), (at[0]))
DEFINE_NEST(1d_with_thread, 1d_with_thread, 1, (size_t i), (i), (1), (thread, at[0]))
DEFINE_NEST(1d_tile_1d, 1d_tile_1d, 1, (size_t i, size_t tile_i), (i), (xgr_min_size(tile_i, LARGEST_FLAT_TILE)),
            (at[0], TILE(0)))
DEFINE_NEST(2d, 2d, 2, (size_t i, size_t j), (i, j), (1, 1), (at[0], at[1]))
DEFINE_NEST(2d_with_thread, 2d_with_thread, 2, (size_t i, size_t j), (i, j), (1, 1), (thread, at[0], at[1]))
DEFINE_NEST(2d_tile_1d, 2d_tile_1d, 2, (size_t i, size_t j, size_t tile_j), (i, j), (1, tile_j),
            (at[0], at[1], TILE(1)))
DEFINE_NEST(2d_tile_1d_with_uarch, 2d_tile_1d_with_id, 2, (UARCH, size_t i, size_t j, size_t tile_j), (i, j),
            (1, tile_j), (0, at[0], at[1], TILE(1)))
DEFINE_NEST(2d_tile_2d, 2d_tile_2d, 3, (size_t i, size_t j, size_t tile_i, size_t tile_j), MATRIX_RANGES, MATRIX_TILES,
            (MATRIX_TILE))
DEFINE_NEST(2d_tile_2d_with_uarch, 2d_tile_2d_with_id, 3, (UARCH, size_t i, size_t j, size_t tile_i, size_t tile_j),
            MATRIX_RANGES, MATRIX_TILES, (0, MATRIX_TILE))
DEFINE_NEST(3d, 3d, 3, (size_t i, size_t j, size_t k), (i, j, k), (1, 1, 1), (at[0], at[1], at[2]))
DEFINE_NEST(3d_tile_1d, 3d_tile_1d, 3, (size_t i, size_t j, size_t k, size_t tile_k), (i, j, k), (1, 1, tile_k),
            (at[0], at[1], at[2], TILE(2)))
DEFINE_NEST(3d_tile_1d_with_thread, 3d_tile_1d_with_thread, 3, (size_t i, size_t j, size_t k, size_t tile_k), (i, j, k),
            (1, 1, tile_k), (thread, at[0], at[1], at[2], TILE(2)))
DEFINE_NEST(3d_tile_1d_with_uarch, 3d_tile_1d_with_id, 3, (UARCH, size_t i, size_t j, size_t k, size_t tile_k),
            (i, j, k), (1, 1, tile_k), (0, at[0], at[1], at[2], TILE(2)))
DEFINE_NEST(3d_tile_1d_with_uarch_with_thread, 3d_tile_1d_with_id_with_thread, 3,
            (UARCH, size_t i, size_t j, size_t k, size_t tile_k), (i, j, k), (1, 1, tile_k),
            (0, thread, at[0], at[1], at[2], TILE(2)))
DEFINE_NEST(3d_tile_2d, 3d_tile_2d, 3, (size_t i, size_t j, size_t k, size_t tile_j, size_t tile_k), (i, j, k),
            (1, tile_j, tile_k), (at[0], at[1], at[2], TILE(1), TILE(2)))
DEFINE_NEST(3d_tile_2d_with_uarch, 3d_tile_2d_with_id, 3,
            (UARCH, size_t i, size_t j, size_t k, size_t tile_j, size_t tile_k), (i, j, k), (1, tile_j, tile_k),
            (0, at[0], at[1], at[2], TILE(1), TILE(2)))
DEFINE_NEST(4d, 4d, 4, (size_t i, size_t j, size_t k, size_t l), (i, j, k, l), (1, 1, 1, 1),
            (at[0], at[1], at[2], at[3]))
DEFINE_NEST(4d_tile_2d, 4d_tile_2d, 4, (size_t i, size_t j, size_t k, size_t l, size_t tile_k, size_t tile_l),
            (i, j, k, l), (1, 1, tile_k, tile_l), (at[0], at[1], at[2], at[3], TILE(2), TILE(3)))
DEFINE_NEST(4d_tile_2d_with_uarch, 4d_tile_2d_with_id, 4,
            (UARCH, size_t i, size_t j, size_t k, size_t l, size_t tile_k, size_t tile_l), (i, j, k, l),
            (1, 1, tile_k, tile_l), (0, at[0], at[1], at[2], at[3], TILE(2), TILE(3)))
DEFINE_NEST(5d, 5d, 5, (size_t i, size_t j, size_t k, size_t l, size_t m), (i, j, k, l, m), (1, 1, 1, 1, 1),
            (at[0], at[1], at[2], at[3], at[4]))
DEFINE_NEST(5d_tile_2d, 5d_tile_2d, 5, (size_t i, size_t j, size_t k, size_t l, size_t m, size_t tile_l, size_t tile_m),
            (i, j, k, l, m), (1, 1, 1, tile_l, tile_m), (at[0], at[1], at[2], at[3], at[4], TILE(3), TILE(4)))
DEFINE_NEST(6d_tile_2d, 6d_tile_2d, 6,
            (size_t i, size_t j, size_t k, size_t l, size_t m, size_t n, size_t tile_m, size_t tile_n),
            (i, j, k, l, m, n), (1, 1, 1, 1, tile_m, tile_n),
            (at[0], at[1], at[2], at[3], at[4], at[5], TILE(4), TILE(5)))

#if XGR_HAVE_DYNAMIC_LOOPS
/* Later versions of XNNPACK name only the smallest tile, and take any multiple of it. */
static size_t coarse_tile(pthreadpool_t pool, size_t range, size_t tile) {
  return xgr_round_up(xgr_divide_up(xgr_max_size(range, 1), 4 * xgr_pool_thread_count(pool)), tile);
}

#define COARSE(d) coarse_tile(pool, d, tile_##d)
DEFINE_NEST(1d_tile_1d_dynamic, 1d_tile_1d_dynamic, 1, (size_t i, size_t tile_i), (i), (COARSE(i)), (at[0], TILE(0)))
DEFINE_NEST(1d_tile_1d_dynamic_with_thread, 1d_tile_1d_dynamic_with_id, 1, (size_t i, size_t tile_i), (i), (COARSE(i)),
            (thread, at[0], TILE(0)))
DEFINE_NEST(1d_tile_1d_dynamic_with_uarch_with_thread, 1d_tile_1d_dynamic_with_id_with_thread, 1,
            (UARCH, size_t i, size_t tile_i), (i), (COARSE(i)), (0, thread, at[0], TILE(0)))
DEFINE_NEST(2d_tile_1d_dynamic, 2d_tile_1d_dynamic, 2, (size_t i, size_t j, size_t tile_j), (i, j), (1, COARSE(j)),
            (at[0], at[1], TILE(1)))
DEFINE_NEST(2d_tile_1d_dynamic_with_thread, 2d_tile_1d_dynamic_with_id, 2, (size_t i, size_t j, size_t tile_j), (i, j),
            (1, COARSE(j)), (thread, at[0], at[1], TILE(1)))
DEFINE_NEST(2d_tile_1d_dynamic_with_uarch_with_thread, 2d_tile_1d_dynamic_with_id_with_thread, 2,
            (UARCH, size_t i, size_t j, size_t tile_j), (i, j), (1, COARSE(j)), (0, thread, at[0], at[1], TILE(1)))
DEFINE_NEST(2d_tile_2d_dynamic, 2d_tile_2d_dynamic, 2, (size_t i, size_t j, size_t tile_i, size_t tile_j), (i, j),
            (COARSE(i), COARSE(j)), (at[0], at[1], TILE(0), TILE(1)))
DEFINE_NEST(2d_tile_2d_dynamic_with_thread, 2d_tile_2d_dynamic_with_id, 2,
            (size_t i, size_t j, size_t tile_i, size_t tile_j), (i, j), (COARSE(i), COARSE(j)),
            (thread, at[0], at[1], TILE(0), TILE(1)))
DEFINE_NEST(2d_tile_2d_dynamic_with_uarch, 2d_tile_2d_dynamic_with_id, 2,
            (UARCH, size_t i, size_t j, size_t tile_i, size_t tile_j), (i, j), (COARSE(i), COARSE(j)),
            (0, at[0], at[1], TILE(0), TILE(1)))
DEFINE_NEST(3d_tile_1d_dynamic, 3d_tile_1d_dynamic, 3, (size_t i, size_t j, size_t k, size_t tile_k), (i, j, k),
            (1, 1, COARSE(k)), (at[0], at[1], at[2], TILE(2)))
DEFINE_NEST(3d_tile_1d_dynamic_with_thread, 3d_tile_1d_dynamic_with_id, 3,
            (size_t i, size_t j, size_t k, size_t tile_k), (i, j, k), (1, 1, COARSE(k)),
            (thread, at[0], at[1], at[2], TILE(2)))
DEFINE_NEST(3d_tile_1d_dynamic_with_uarch_with_thread, 3d_tile_1d_dynamic_with_id_with_thread, 3,
            (UARCH, size_t i, size_t j, size_t k, size_t tile_k), (i, j, k), (1, 1, COARSE(k)),
            (0, thread, at[0], at[1], at[2], TILE(2)))
DEFINE_NEST(3d_tile_2d_dynamic, 3d_tile_2d_dynamic, 3, (size_t i, size_t j, size_t k, size_t tile_j, size_t tile_k),
            (i, j, k), (1, COARSE(j), COARSE(k)), (at[0], at[1], at[2], TILE(1), TILE(2)))
DEFINE_NEST(3d_tile_2d_dynamic_with_thread, 3d_tile_2d_dynamic_with_id, 3,
            (size_t i, size_t j, size_t k, size_t tile_j, size_t tile_k), (i, j, k), (1, COARSE(j), COARSE(k)),
            (thread, at[0], at[1], at[2], TILE(1), TILE(2)))
DEFINE_NEST(3d_tile_2d_dynamic_with_uarch, 3d_tile_2d_dynamic_with_id, 3,
            (UARCH, size_t i, size_t j, size_t k, size_t tile_j, size_t tile_k), (i, j, k), (1, COARSE(j), COARSE(k)),
            (0, at[0], at[1], at[2], TILE(1), TILE(2)))
DEFINE_NEST(4d_tile_2d_dynamic, 4d_tile_2d_dynamic, 4,
            (size_t i, size_t j, size_t k, size_t l, size_t tile_k, size_t tile_l), (i, j, k, l),
            (1, 1, COARSE(k), COARSE(l)), (at[0], at[1], at[2], at[3], TILE(2), TILE(3)))
DEFINE_NEST(4d_tile_2d_dynamic_with_uarch, 4d_tile_2d_dynamic_with_id, 4,
            (UARCH, size_t i, size_t j, size_t k, size_t l, size_t tile_k, size_t tile_l), (i, j, k, l),
            (1, 1, COARSE(k), COARSE(l)), (0, at[0], at[1], at[2], at[3], TILE(2), TILE(3)))

/* They also refer to these, for a runtime that makes a pool of its own. None of ours does. */
#define UNUSED __attribute__((unused))
pthreadpool_t pthreadpool_create_v2(UNUSED struct pthreadpool_executor* executor, UNUSED void* context,
                                    UNUSED size_t count) {
  return NULL;
}
bool pthreadpool_update_executor(UNUSED pthreadpool_t pool, UNUSED struct pthreadpool_executor* executor,
                                 UNUSED void* context) {
  return false;
}
void pthreadpool_release_executor_threads(UNUSED pthreadpool_t pool) {}
void pthreadpool_destroy(UNUSED pthreadpool_t pool) {}
#endif
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
