/* The one signature of all that a row program calls. A function works on a tile: a few rows of numbers. */
#ifndef XGR_KERNELS_ROWS_FUNCTION_H
#define XGR_KERNELS_ROWS_FUNCTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { XGR_ROW_ARITY = 3 };

/* Rows of `width` contiguous numbers, which start `stride` numbers apart. As in broadcasting, a stride of 0 repeats one
 * row, and a width of 1 repeats each row's number. Nothing needs alignment, and nothing outside the rows is touched. */
typedef struct xgr_rows {
  void* data;
  int64_t stride;
  size_t width;
} xgr_rows;

/* `out` has `columns`, or one for a reduction. It may be the same as an input, and otherwise overlaps none. */
typedef struct xgr_row_arguments {
  size_t rows, columns;
  xgr_rows in[XGR_ROW_ARITY];
  xgr_rows out;
  double alpha, beta; /* The function's parameters. */
} xgr_row_arguments;

/* False: an integer was divided by zero. */
typedef bool xgr_row_function(const xgr_row_arguments* arguments);

#define XGR_ROW_OF(type, rows_, row) ((type*)(rows_).data + (int64_t)(row) * (rows_).stride)

/* Before a loop whose iterations are independent although its pointers may be equal. */
#if defined(__clang__)
#define XGR_INDEPENDENT
#else
#define XGR_INDEPENDENT _Pragma("GCC ivdep")
#endif

#define XGR_SCALAR_ELEMENT(first, second, third, fails, result) \
  const real a = first;                                         \
  const real b = second;                                        \
  const real c = third;                                         \
  if (fails) {                                                  \
    return false;                                               \
  }                                                             \
  (void)a, (void)b, (void)c;                                    \
  out[i] = (real)(result);

/* Defines a function of `arity` numbers of one type. `result` and `fails` are expressions in a, b, c, alpha and beta.
 * The compiler can vectorise the loop in which nothing repeats. */
#define XGR_DEFINE_SCALAR_FUNCTION(name, type, arity, fails, result)                              \
  static bool name(const xgr_row_arguments* given) {                                              \
    typedef type real;                                                                            \
    const xgr_row_arguments args = *given;                                                        \
    const xgr_rows in[] = {args.in[0], args.in[(arity) > 1], args.in[(arity)-1]};                 \
    const size_t steps[] = {in[0].width > 1, in[1].width > 1, in[2].width > 1};                   \
    const double alpha = args.alpha;                                                              \
    const double beta = args.beta;                                                                \
    (void)alpha, (void)beta;                                                                      \
    for (size_t row = 0; row < args.rows; row++) {                                                \
      const real* as = XGR_ROW_OF(real, in[0], row);                                              \
      const real* bs = XGR_ROW_OF(real, in[1], row);                                              \
      const real* cs = XGR_ROW_OF(real, in[2], row);                                              \
      real* out = XGR_ROW_OF(real, args.out, row);                                                \
      if ((arity) == 1 || (steps[0] && steps[1] && steps[2])) {                                   \
        XGR_INDEPENDENT for (size_t i = 0; i < args.columns; i++) {                               \
          XGR_SCALAR_ELEMENT(as[i], bs[i], cs[i], fails, result)                                  \
        }                                                                                         \
      } else {                                                                                    \
        for (size_t i = 0; i < args.columns; i++) {                                               \
          XGR_SCALAR_ELEMENT(as[i * steps[0]], bs[i * steps[1]], cs[i * steps[2]], fails, result) \
        }                                                                                         \
      }                                                                                           \
    }                                                                                             \
    return true;                                                                                  \
  }

#endif
