/* The portable variant, which defines the result. It computes in double. */
#include <math.h>

#include "kernels/layer_norm_f32.h"

void xgr_layer_norm_f32_scalar(const xgr_norm_row_f32* row, const float* input, float* output) {
  double total = 0;
  for (size_t i = 0; i < row->length; i++) {
    total += input[i];
  }
  const double mean = total / (double)row->length;
  double squares = 0;
  for (size_t i = 0; i < row->length; i++) {
    squares += (input[i] - mean) * (input[i] - mean);
  }
  const double scale = 1 / sqrt(squares / (double)row->length + row->epsilon);
  for (size_t i = 0; i < row->length; i++) {
    const double weight = row->weight != NULL ? row->weight[i] : 1;
    const double bias = row->bias != NULL ? row->bias[i] : 0;
    output[i] = (float)((input[i] - mean) * scale * weight + bias);
  }
}
