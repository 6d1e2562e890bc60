/* variates: the distributions that are no closed formula of one uniform number. Each element has a generator of its
 * own, which starts from the bits of such a number, so the operator itself is a plain function of its inputs. */
#include <inttypes.h>
#include <string.h>

#include "core/elements.h"
#include "operators/common/widen.h"
#include "operators/operators.h"

#define TWO_PI 6.28318530717958647693

enum { SEEDS, FIRST, SECOND };

/* Up to this many events are counted one by one. More are first cut down, as in Knuth's section 3.4.1. */
enum { FEW = 16 };

enum { VARIATE_COST = 256 };

/* In (0, 1), by SplitMix64. */
static double uniform(uint64_t* state) {
  uint64_t x = *state += UINT64_C(0x9E3779B97F4A7C15);
  x = (x ^ x >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
  x = (x ^ x >> 27) * UINT64_C(0x94D049BB133111EB);
  return ((double)((x ^ x >> 31) >> 12) + 0.5) * 0x1p-52;
}

/* Marsaglia and Tsang's method, which accepts over 95% of its tries. */
static double gamma_variate(uint64_t* state, double shape) {
  if (shape < 1) {
    const double factor = pow(uniform(state), 1 / shape);
    return factor * gamma_variate(state, shape + 1);
  }
  const double centre = shape - 1. / 3;
  for (;;) {
    const double radius = sqrt(-2 * log(uniform(state)));
    const double normal = radius * cos(TWO_PI * uniform(state));
    const double root = 1 + normal / sqrt(9 * centre);
    const double cube = root * root * root;
    if (root > 0 && log(uniform(state)) < normal * normal / 2 + centre * (1 - cube + log(cube))) {
      return centre * cube;
    }
  }
}

/* The median of the trials' uniform numbers follows a beta distribution, and settles half of them. */
static double binomial_variate(uint64_t* state, double trials, double chance) {
  double successes = 0;
  while (trials > FEW) {
    const double half = 1 + floor(trials / 2);
    const double below = gamma_variate(state, half);
    const double median = 1 / (1 + gamma_variate(state, trials + 1 - half) / below);
    successes += median < chance ? half : 0;
    trials = median < chance ? trials - half : half - 1;
    chance = median < chance ? (chance - median) / (1 - median) : chance / median;
  }
  for (int i = 0; i < (int)trials; i++) {
    successes += uniform(state) < chance;
  }
  return successes;
}

/* The time of a late event follows a gamma distribution, and settles most of the interval. */
static double poisson_variate(uint64_t* state, double rate) {
  double events = 0;
  while (rate > FEW) {
    const double most = floor(rate * 0.875);
    const double time = gamma_variate(state, most);
    if (time >= rate) {
      return events + binomial_variate(state, most - 1, rate / time);
    }
    events += most;
    rate -= time;
  }
  while ((rate += log(uniform(state))) > 0) {
    events++;
  }
  return events;
}

static int64_t distribution_of(const xgr_call* call) { return ((const xgr_variate_params*)call->params)->distribution; }

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  const int64_t distribution = distribution_of(call);
  if (distribution < XGR_VARIATE_GAMMA || distribution > XGR_VARIATE_BINOMIAL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "distribution is %" PRId64 ", not 0, 1 or 2", distribution);
  }
  if ((xgr_call_input(call, SECOND) != NULL) != (distribution == XGR_VARIATE_BINOMIAL)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the binomial distribution, and no other, has two parameters");
  }
  const xgr_shape* shape = &call->inputs[SEEDS]->shape;
  for (uint32_t i = FIRST; xgr_call_input(call, i) != NULL; i++) {
    if (!xgr_shapes_may_match(shape, &call->inputs[i]->shape)) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "input %" PRIu32 " has shape %s, and the seeds %s", i,
                      xgr_shape_text(&call->inputs[i]->shape).text, xgr_shape_text(shape).text);
    }
  }
  call->outputs[0]->shape = *shape;
  return xgr_infer_real_result(call, error);
}

static double variate(const xgr_call* call, int64_t index) {
  const double seed = xgr_load_double(call->inputs[SEEDS], index);
  const double first = xgr_load_double(call->inputs[FIRST], index);
  uint64_t state = 0;
  memcpy(&state, &seed, sizeof state);
  if (!(first >= 0 && isfinite(first))) {
    return first > 0 ? first : NAN;
  }
  return distribution_of(call) == XGR_VARIATE_GAMMA ? gamma_variate(&state, first)
         : distribution_of(call) == XGR_VARIATE_POISSON
             ? poisson_variate(&state, first)
             : binomial_variate(&state, floor(first), xgr_load_double(call->inputs[SECOND], index));
}

static void draw_range(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_call* call = context;
  for (int64_t i = (int64_t)begin; i < (int64_t)end; i++) {
    xgr_store_doubles(call->outputs[0], i, 1, 1, &(double){variate(call, i)});
  }
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  xgr_parallel_for(step->context->pool, (size_t)xgr_array_count(step->call.outputs[0]), VARIATE_COST, draw_range,
                   &step->call);
  return XGR_OK;
}

static const xgr_field fields[] = {XGR_FIELD(xgr_variate_params, distribution, INT)};

const xgr_op xgr_op_variates = {
    .name = "variates",
    .min_inputs = 2,
    .max_inputs = 3,
    .output_count = 1,
    XGR_PARAMS(xgr_variate_params, fields),
    .infer = infer,
    .plain = &(const xgr_kernel){.name = "variates", .execute = execute},
};
