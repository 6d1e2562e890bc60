/* Expands binary.inc into row functions and descriptors. */
#include <tgmath.h>

#include "operators/elementwise/elementwise.h"
#include "operators/operators.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define WRAPPING(a, operation, b) ((int64_t)((uint64_t)(a)operation(uint64_t)(b)))

enum {
  INTEGERS = XGR_ELEMENTWISE_INTEGERS,
  TESTS = XGR_ELEMENTWISE_INTEGERS | XGR_ELEMENTWISE_TESTS,
  NO_REALS = XGR_ELEMENTWISE_NO_REALS,
  CLAMPS = 1U << 8,
  REFUSES_ZERO = 1U << 9,
  DIVIDES = INTEGERS | REFUSES_ZERO
};

/* Turns C's remainder, which has the sign of the dividend, into Python's. */
#define WITH_SIGN_OF(divisor, rest) ((rest) != 0 && ((rest) < 0) != ((divisor) < 0) ? (rest) + (divisor) : (rest))

/* From the remainder, as Python does it, since a / b may round up to the next integer. */
#define FLOOR_DIVIDE(a, b) \
  ((b) == 0 ? (a) / (b) : rint(((a)-fmod(a, b)) / (b)) - (fmod(a, b) != 0 && (fmod(a, b) < 0) != ((b) < 0)))

/* Dividing the smallest integer by -1 would trap. */
static inline int64_t trunc_divide(int64_t a, int64_t b) { return b == -1 ? WRAPPING(0, -, a) : a / b; }
static inline int64_t trunc_remainder(int64_t a, int64_t b) { return b == -1 ? 0 : a % b; }

/* Packed weights are taken apart by such divisors, and a division takes many times as long as a shift. */
static inline bool shifts(int64_t a, int64_t b) { return a >= 0 && b > 0 && (b & (b - 1)) == 0; }

static inline int64_t floor_remainder(int64_t a, int64_t b) {
  return shifts(a, b) ? a & (b - 1) : WITH_SIGN_OF(b, trunc_remainder(a, b));
}

static inline int64_t floor_divide(int64_t a, int64_t b) {
  return shifts(a, b) ? a >> __builtin_ctzll((uint64_t)b)
                      : trunc_divide(a, b) - (trunc_remainder(a, b) != 0 && (a < 0) != (b < 0));
}

static int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0) {
    return base == 1 || base == -1 ? (exponent % 2 != 0 ? base : 1) : 0;
  }
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2, base = WRAPPING(base, *, base)) {
    result = exponent % 2 != 0 ? WRAPPING(result, *, base) : result;
  }
  return result;
}

#define ROW_FUNCTION(function, type, refuses_zero, result) \
  XGR_DEFINE_SCALAR_FUNCTION(function, type, 2, (refuses_zero) && b == 0, result)

#define XGR_BINARY(name_, flags_, real_result, integer_result)                                            \
  ROW_FUNCTION(name_##_floats, float, false, real_result)                                                 \
  ROW_FUNCTION(name_##_doubles, double, false, real_result)                                               \
  ROW_FUNCTION(name_##_ints, int64_t, ((flags_)&REFUSES_ZERO) != 0, integer_result)                       \
  static const xgr_elementwise name_##_variant = {name_##_floats, name_##_doubles, name_##_ints, flags_}; \
  const xgr_op xgr_op_##name_ = {                                                                         \
      .name = #name_,                                                                                     \
      .min_inputs = 2,                                                                                    \
      .max_inputs = 2,                                                                                    \
      .output_count = 1,                                                                                  \
      .flags = ((flags_)&CLAMPS) != 0 ? XGR_OP_CLAMPS : 0,                                                \
      .variant = &name_##_variant,                                                                        \
      .infer = xgr_infer_elementwise,                                                                     \
      .plain = &xgr_elementwise_kernel,                                                                   \
  };
#include "operators/binary.inc"
