#include "support/floats.h"

#include "kernels/rows/maps.h"
#include "support/guard.h"

static xgr_guarded live[32];
static size_t live_count;

float* xgr_guarded_floats(size_t count) {
  assert_true(live_count < XGR_COUNT_OF(live));
  live[live_count] = xgr_guarded_create(count * sizeof(float), XGR_GUARD_END);
  xgr_test_fill(live[live_count].data, count, count + live_count);
  return live[live_count++].data;
}

void xgr_release_floats(void) {
  while (live_count > 0) {
    xgr_guarded_destroy(live[--live_count]);
  }
}

void xgr_expect_near(double got, double expected, double bound) {
  if (!(isfinite(expected) && fabs(got - expected) <= bound) && got != expected && !(isnan(got) && isnan(expected))) {
    fail_msg("%.9g is not within %.3g of %.9g", got, bound, expected);
  }
}

static const xgr_row_program* tanh_program(void) {
  static xgr_row_instruction code[] = {{.opcode = XGR_ROW_LOAD, .type = XGR_FLOAT32},
                                       {.opcode = XGR_ROW_MAP, .type = XGR_FLOAT32, .operand_count = 1}};
  static xgr_row_program program;
  code[1].function = xgr_row_maps_for(0)->floats.tanh;
  program = xgr_row_program_make(code, XGR_COUNT_OF(code), 0);
  return &program;
}

xgr_output_f32 xgr_guarded_output(size_t rows, size_t columns, uint32_t features) {
  return (xgr_output_f32){.data = xgr_guarded_floats(rows * columns),
                          .stride = columns,
                          .bias = (features & 1U) != 0 ? xgr_guarded_floats(columns) : NULL,
                          .residual = (features & 2U) != 0 ? xgr_guarded_floats(rows * columns) : NULL,
                          .residual_stride = columns,
                          .clamps = (features & 4U) != 0,
                          .min = -0.5F,
                          .max = 2,
                          .function = (features & 8U) != 0 ? tanh_program() : NULL};
}

void xgr_expect_output(const xgr_output_f32* out, size_t row, size_t column, double sum, double bound) {
  sum += out->bias != NULL ? out->bias[column] : 0;
  sum += out->residual != NULL ? out->residual[row * out->residual_stride + column] : 0;
  bound += 0x1p-22 * (2 + fabs(sum));
  sum = out->clamps ? fmin(fmax(sum, out->min), out->max) : sum;
  xgr_expect_near(out->data[row * out->stride + column], out->function != NULL ? tanh(sum) : sum, bound);
}
