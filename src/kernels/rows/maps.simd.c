#include "kernels/rows/maps.h"

#include "kernels/vector/math.h"
#include "kernels/vector/power.h"

/* Goes along an operand's row. One of width 1 is read again and again from a vector that holds its number. */
typedef struct stream {
  const float* next;
  size_t advance;
} stream;

XGR_INLINE stream open_stream(const xgr_rows* rows, size_t row, bool may_repeat, float* repeated) {
  const float* data = XGR_ROW_OF(const float, *rows, row);
  if (!may_repeat || rows->width != 1) {
    return (stream){data, XGR_LANES};
  }
  xgr_store(repeated, xgr_splat(*data));
  return (stream){repeated, 0};
}

XGR_INLINE xgr_floats take(stream* from, size_t lanes) {
  const xgr_floats values = xgr_load_part(from->next, lanes);
  from->next += lanes == XGR_LANES ? from->advance : 0;
  return values;
}

#define MAP_LANES(arity, lanes, result)                         \
  {                                                             \
    const xgr_floats a = take(&in[0], lanes);                   \
    const xgr_floats b = (arity) > 1 ? take(&in[1], lanes) : a; \
    const xgr_floats c = (arity) > 2 ? take(&in[2], lanes) : a; \
    (void)b, (void)c;                                           \
    xgr_store_part(out + i, lanes, result);                     \
  }

/* `result` is an expression in a, b, c, alpha and beta. */
#define MAP(name, arity, result)                                                                                     \
  static bool name##_floats(const xgr_row_arguments* args) {                                                         \
    const xgr_floats alpha = xgr_splat((float)args->alpha);                                                          \
    const xgr_floats beta = xgr_splat((float)args->beta);                                                            \
    const size_t columns = args->columns;                                                                            \
    _Alignas(xgr_floats) float repeated[arity][XGR_LANES];                                                           \
    (void)alpha, (void)beta;                                                                                         \
    for (size_t row = 0; row < args->rows; row++) {                                                                  \
      stream in[XGR_ROW_ARITY];                                                                                      \
      XGR_UNROLLED for (size_t k = 0; k < (arity); k++) {                                                            \
        in[k] = open_stream(&args->in[k], row, (arity) > 1, repeated[k]);                                            \
      }                                                                                                              \
      float* out = XGR_ROW_OF(float, args->out, row);                                                                \
      size_t i = 0;                                                                                                  \
      for (; (arity) > 1 && i + (size_t)4 * XGR_LANES <= columns;) {                                                 \
        XGR_UNROLLED for (size_t turn = 0; turn < 4; turn++, i += XGR_LANES) { MAP_LANES(arity, XGR_LANES, result) } \
      }                                                                                                              \
      for (; i + XGR_LANES <= columns; i += XGR_LANES) {                                                             \
        MAP_LANES(arity, XGR_LANES, result)                                                                          \
      }                                                                                                              \
      if (XGR_LANES > 1 && i < columns) {                                                                            \
        MAP_LANES(arity, columns % XGR_LANES, result)                                                                \
      }                                                                                                              \
    }                                                                                                                \
    return true;                                                                                                     \
  }

XGR_INLINE xgr_floats truth(xgr_words holds) { return (xgr_floats)(holds & (xgr_words)xgr_splat(1)); }

// clang-format off
MAP(clamp,         1, xgr_clamp(a, alpha, beta))
MAP(abs,           1, xgr_abs(a))
MAP(negate,        1, -a)
MAP(square,        1, a * a)
MAP(floor,         1, xgr_with_sign(xgr_round(a) - truth(xgr_round(a) > a), a))
MAP(ceil,          1, xgr_with_sign(xgr_round(a) + truth(xgr_round(a) < a), a))
MAP(round,         1, xgr_round(a))
MAP(sqrt,          1, xgr_sqrt(a))
MAP(rsqrt,         1, 1 / xgr_sqrt(a))
MAP(reciprocal,    1, 1 / a)
MAP(exp,           1, xgr_exp(a))
MAP(expm1,         1, xgr_expm1(a))
MAP(log,           1, xgr_log(a))
MAP(log1p,         1, xgr_log1p(a))
MAP(sin,           1, xgr_sin_or_cos(a, false))
MAP(cos,           1, xgr_sin_or_cos(a, true))
MAP(atan,          1, xgr_atan(a))
MAP(erf,           1, xgr_erf(a))
MAP(tanh,          1, xgr_tanh(a))
MAP(sigmoid,       1, xgr_sigmoid(a))
MAP(silu,          1, xgr_silu(a))
MAP(gelu,          1, xgr_gelu(a))
MAP(gelu_tanh,     1, xgr_gelu_tanh(a))
MAP(hardsigmoid,   1, xgr_hardsigmoid(a))
MAP(hardswish,     1, xgr_hardswish(a))
MAP(elu,           1, xgr_select(a > 0, a, alpha * xgr_expm1(a)))
MAP(leaky_relu,    1, xgr_select(a > 0, a, alpha * a))
MAP(logical_not,   1, truth(a == 0))
MAP(add,           2, a + b)
MAP(subtract,      2, a - b)
MAP(multiply,      2, a * b)
MAP(divide,        2, a / b)
MAP(fmod,          2, xgr_fmod(a, b))
MAP(remainder,     2, xgr_remainder(a, b))
MAP(pow,           2, xgr_pow(a, b))
MAP(atan2,         2, xgr_atan2(a, b))
MAP(minimum,       2, xgr_minimum(a, b))
MAP(maximum,       2, xgr_maximum(a, b))
MAP(prelu,         2, xgr_select(a > 0, a, a * b))
MAP(logical_and,   2, truth((a != 0) & (b != 0)))
MAP(logical_or,    2, truth((a != 0) | (b != 0)))
MAP(logical_xor,   2, truth((a != 0) ^ (b != 0)))
MAP(equal,         2, truth(a == b))
MAP(not_equal,     2, truth(a != b))
MAP(less,          2, truth(a < b))
MAP(less_equal,    2, truth(a <= b))
MAP(greater,       2, truth(a > b))
MAP(greater_equal, 2, truth(a >= b))
MAP(where,         3, xgr_select(a != 0, b, c))
// clang-format on

/* A register's worth of int64, and as many words. */
enum { LONG_LANES = (XGR_LANES + 1) / 2 };
typedef int64_t longs __attribute__((vector_size(8 * LONG_LANES), aligned(8), may_alias));
typedef uint64_t unsigned_longs __attribute__((vector_size(8 * LONG_LANES)));
typedef int32_t short_words __attribute__((vector_size(4 * LONG_LANES), aligned(4), may_alias));

XGR_INLINE longs int_operand(xgr_rows rows, size_t row, size_t column, bool is_whole) {
  const int64_t* data = XGR_ROW_OF(const int64_t, rows, row);
  if (rows.width > 1 && is_whole) {
    return *(const longs*)(data + column);
  }
  return data[rows.width > 1 ? column : 0] + (longs){0};
}

/* `result` is a `vector` of `type`. The end of a row goes one number at a time. */
#define INT_MAP(name, type, vector, result)                             \
  static bool name##_ints(const xgr_row_arguments* given) {             \
    const xgr_row_arguments args = *given;                              \
    for (size_t row = 0; row < args.rows; row++) {                      \
      typedef type element;                                             \
      typedef vector elements;                                          \
      element* out = XGR_ROW_OF(element, args.out, row);                \
      size_t i = 0;                                                     \
      for (; i + LONG_LANES <= args.columns; i += LONG_LANES) {         \
        const longs a = int_operand(args.in[0], row, i, true);          \
        const longs b = int_operand(args.in[1], row, i, true);          \
        *(elements*)(out + i) = (elements)(result);                     \
      }                                                                 \
      for (; i < args.columns; i++) {                                   \
        const longs a = int_operand(args.in[0], row, i, false);         \
        const longs b = int_operand(args.in[1], row, i, false);         \
        memcpy(out + i, &(element){(element)(result)[0]}, sizeof *out); \
      }                                                                 \
    }                                                                   \
    return true;                                                        \
  }

enum { BITS_OF_ONE = 0x3F800000 };
#define INT_COMPARISON(name, holds) \
  INT_MAP(name, int32_t, short_words, __builtin_convertvector(holds, short_words) & (int32_t)BITS_OF_ONE)

INT_MAP(add, int64_t, longs, (unsigned_longs)a + (unsigned_longs)b)
INT_MAP(subtract, int64_t, longs, (unsigned_longs)a - (unsigned_longs)b)
INT_COMPARISON(equal, a == b)
INT_COMPARISON(not_equal, a != b)
INT_COMPARISON(less, a < b)
INT_COMPARISON(less_equal, a <= b)
INT_COMPARISON(greater, a > b)
INT_COMPARISON(greater_equal, a >= b)

#define OF_FLOATS(name) name##_floats,
#define OF_INTS(name) name##_ints,
const xgr_row_maps XGR_VARIANT(xgr_row_maps) = {{XGR_EACH_FLOAT_MAP(OF_FLOATS)}, {XGR_EACH_INT_MAP(OF_INTS)}};
