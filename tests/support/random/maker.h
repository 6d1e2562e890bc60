/* Makes a graph from a seed. It strings together what the rewrites and the runners look for, and meddles with each
 * pattern so that it often just misses. One build makes the same graph of a seed every time. */
#ifndef XGR_TESTS_SUPPORT_RANDOM_MAKER_H
#define XGR_TESTS_SUPPORT_RANDOM_MAKER_H

#include "operators/compose/compose.h"
#include "support/graphs.h"

/* The dims of inputs that change from run to run. The first is also what a value's unknown dim is taken to be. */
enum { XGR_LENGTH = XGR_UNKNOWN, XGR_KEY_COUNT = XGR_UNKNOWN - 1 };

typedef enum xgr_contents {
  XGR_ORDINARY, /* Between -1 and 1; small integers. */
  XGR_HOSTILE,  /* In some runs also NaN, infinities and outliers. */
  XGR_POSITION  /* 0, 1 or 2. */
} xgr_contents;

typedef struct xgr_made_input {
  xgr_dtype dtype;
  xgr_shape shape;
  xgr_contents contents;
} xgr_made_input;

enum { XGR_MOST_MADE_INPUTS = 96, XGR_REMEMBERED = 16 };

typedef struct xgr_maker {
  xgr_emitter emitter;
  xgr_error error;
  uint64_t state;
  uint32_t calm; /* One value in this many is meddled with. */
  xgr_made_input inputs[XGR_MOST_MADE_INPUTS];
  size_t input_count;
  xgr_value_id remembered[XGR_REMEMBERED]; /* Earlier values, which may get second readers. */
  size_t remembered_count;
} xgr_maker;

/* The caller owns the graph. `maker` tells of its inputs. */
xgr_graph* xgr_make_graph(uint64_t seed, xgr_maker* maker);

/* Fills a dense array of a plain type. */
void xgr_fill_randomly(const xgr_array* array, xgr_contents contents, uint64_t* state);

/* The rest is for the patterns. One that the graph refuses is simply left out, so they need not check. */

static inline int64_t xgr_between(xgr_maker* m, int64_t least, int64_t most) {
  return least + xgr_test_random(&m->state, (uint32_t)(most - least + 1));
}
static inline bool xgr_one_in(xgr_maker* m, uint32_t count) { return xgr_test_random(&m->state, count) == 0; }
#define XGR_PICK(m, type, ...) \
  ((type[]){__VA_ARGS__})[xgr_test_random(&(m)->state, sizeof((type[]){__VA_ARGS__}) / sizeof(type))]

static inline xgr_shape xgr_shape_of(xgr_maker* m, xgr_value_id x) { return xgr_emitted(&m->emitter, x).shape; }

xgr_value_id xgr_make_input(xgr_maker* m, xgr_dtype dtype, const xgr_shape* shape, xgr_contents contents);
xgr_value_id xgr_make_constant(xgr_maker* m, xgr_dtype dtype, const xgr_shape* shape, double magnitude);
xgr_value_id xgr_make_number(xgr_maker* m, double number);
void xgr_make_output(xgr_maker* m, xgr_value_id x);

/* Mostly x itself, perhaps with a second reader; else something of its shape that hides it. */
xgr_value_id xgr_meddle(xgr_maker* m, xgr_value_id x);
#define XGR_MAKE(m, op, params, ...) xgr_meddle((m), xgr_emit(&(m)->emitter, &xgr_op_##op, (params), __VA_ARGS__))

/* An input, a constant, a view of one or an earlier value, that broadcasts against the shape. */
xgr_value_id xgr_make_partner(xgr_maker* m, xgr_dtype dtype, xgr_shape shape);

typedef xgr_value_id xgr_pattern(xgr_maker* m, xgr_value_id x);

/* rows.c */
xgr_pattern xgr_make_activation, xgr_make_row_step, xgr_make_view, xgr_make_state_step;

/* products.c. The last two start a graph. */
xgr_pattern xgr_make_linears, xgr_make_image_step;
xgr_value_id xgr_make_image(xgr_maker* m);
xgr_value_id xgr_make_wide_block(xgr_maker* m);

/* attention.c */
xgr_value_id xgr_make_attention(xgr_maker* m);

#endif
