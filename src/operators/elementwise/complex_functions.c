/* The transcendental functions of complex numbers, by the C library, in double. */
#include <complex.h>
#include <string.h>

#include "core/elements.h"
#include "core/numbers.h"
#include "ir/kernel.h"
#include "operators/elementwise/complex_numbers.h"

#define LN_2 0.69314718055994530942
#define LN_10 2.30258509299404568402

enum { BLOCK = 128, FUNCTION_COST = 64 };

typedef struct function {
  const xgr_op* real;
  double complex (*apply)(double complex z);
} function;

/* Unlike x + y * I, it keeps infinities and the signs of zeros. */
static double complex from_parts(double x, double y) {
  double complex z = 0;
  memcpy(&z, (const double[]){x, y}, sizeof z);
  return z;
}

static double complex exp_base_2(double complex z) { return cexp(z * LN_2); }
static double complex log_base_2(double complex z) { return clog(z) / LN_2; }
static double complex log_base_10(double complex z) { return clog(z) / LN_10; }
static double complex reciprocal(double complex z) { return 1 / z; }
static double complex inverse_root(double complex z) { return 1 / csqrt(z); }
static double complex logistic(double complex z) { return 1 / (1 + cexp(-z)); }

/* These two lose nothing near 0. */

static double complex exp_less_1(double complex z) {
  const double half_sine = sin(cimag(z) / 2);
  return from_parts(expm1(creal(z)) * cos(cimag(z)) - 2 * half_sine * half_sine, exp(creal(z)) * sin(cimag(z)));
}

static double complex log_of_1_plus(double complex z) {
  const double x = creal(z);
  const double y = cimag(z);
  return from_parts(cabs(z) < 0.5 ? log1p(x * (2 + x) + y * y) / 2 : log(hypot(1 + x, y)), atan2(y, 1 + x));
}

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  if (!xgr_dtype_is_complex(call->inputs[0]->dtype)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s is not complex", xgr_dtype_name(call->inputs[0]->dtype));
  }
  call->outputs[0]->shape = call->inputs[0]->shape;
  return xgr_require_type(call->outputs[0], xgr_array_type(call->inputs[0]), error);
}

static void map_range(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_call* call = context;
  const xgr_dtype part = xgr_complex_part_dtype(call->inputs[0]->dtype);
  const xgr_array input = {.dtype = part, .data = call->inputs[0]->data};
  const xgr_array output = {.dtype = part, .data = call->outputs[0]->data};
  for (size_t done = begin; done < end; done += BLOCK) {
    double parts[2 * BLOCK];
    const size_t count = 2 * xgr_min_size(end - done, BLOCK);
    xgr_load_doubles(&input, 2 * (int64_t)done, 1, count, parts);
    for (size_t i = 0; i < count; i += 2) {
      const double complex result = ((const function*)call->op->variant)->apply(from_parts(parts[i], parts[i + 1]));
      parts[i] = creal(result);
      parts[i + 1] = cimag(result);
    }
    xgr_store_doubles(&output, 2 * (int64_t)done, 1, count, parts);
  }
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  xgr_parallel_for(step->context->pool, (size_t)xgr_array_count(step->call.inputs[0]), FUNCTION_COST, map_range,
                   &step->call);
  return XGR_OK;
}

static const xgr_kernel kernel = {.name = "complex_function", .execute = execute};

#define FORM(real, apply)                                                                 \
  {                                                                                       \
    .name = "complex_" #real, .min_inputs = 1, .max_inputs = 1, .output_count = 1,        \
    .variant = &(const function){&xgr_op_##real, apply}, .infer = infer, .plain = &kernel \
  }

static const xgr_op forms[] = {
    FORM(exp, cexp),
    FORM(exp2, exp_base_2),
    FORM(expm1, exp_less_1),
    FORM(log, clog),
    FORM(log2, log_base_2),
    FORM(log10, log_base_10),
    FORM(log1p, log_of_1_plus),
    FORM(sqrt, csqrt),
    FORM(rsqrt, inverse_root),
    FORM(reciprocal, reciprocal),
    FORM(sigmoid, logistic),
    FORM(sin, csin),
    FORM(cos, ccos),
    FORM(tan, ctan),
    FORM(sinh, csinh),
    FORM(cosh, ccosh),
    FORM(tanh, ctanh),
    FORM(asin, casin),
    FORM(acos, cacos),
    FORM(atan, catan),
    FORM(asinh, casinh),
    FORM(acosh, cacosh),
    FORM(atanh, catanh),
};

const xgr_op* xgr_complex_form(const xgr_op* real) {
  for (size_t i = 0; i < XGR_COUNT_OF(forms); i++) {
    if (((const function*)forms[i].variant)->real == real) {
      return &forms[i];
    }
  }
  return NULL;
}
