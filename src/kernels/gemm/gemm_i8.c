#include "kernels/gemm/gemm_i8.h"

#include <string.h>

void xgr_panel_i8_set_column(xgr_panel_i8* panel, size_t column, const int8_t* weights, size_t stride, size_t depth) {
  int32_t sum = 0;
  int32_t cross = 0;
  for (size_t k = 0; k < depth; k += XGR_GEMM_I8_QUAD) {
    int8_t* quad = panel->quads[k / XGR_GEMM_I8_QUAD][column];
    if (stride == 1 && k + XGR_GEMM_I8_QUAD <= depth) {
      memcpy(quad, weights + k, XGR_GEMM_I8_QUAD);
    } else {
      for (size_t i = 0; i < XGR_GEMM_I8_QUAD && k + i < depth; i++) {
        quad[i] = weights[(k + i) * stride];
      }
    }
    sum += quad[0] + quad[1] + quad[2] + quad[3];
    cross += quad[0] * quad[1] + quad[2] * quad[3];
  }
  panel->sums[column] = sum;
  panel->crosses[column] = cross;
}
