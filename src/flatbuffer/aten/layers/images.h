/* PyTorch's images are [N?, C, spatial...], and the IR's are [N, spatial..., C]. Each translation transposes on the
 * way in and out; the rewrites cancel the transposes between neighbours. */
#ifndef XGR_FLATBUFFER_ATEN_LAYERS_IMAGES_H
#define XGR_FLATBUFFER_ATEN_LAYERS_IMAGES_H

#include "flatbuffer/aten/aten.h"

/* Argument 0, as the IR's image. */
xgr_value_id xgr_aten_image(xgr_aten* call, uint32_t spatial_dims);

/* Sets an out to the IR's image, without its batch if argument 0 has none. */
void xgr_aten_set_image(xgr_aten* call, uint32_t argument, xgr_value_id image);

/* A list in which one entry stands for every spatial dim. */
xgr_ints xgr_aten_spatial_list(xgr_aten* call, uint32_t argument, uint32_t spatial_dims);

/* Those of a convolution. Its padding, dilation, transposed, output_padding and groups follow its stride. */
xgr_conv_params xgr_aten_convolution_params(xgr_aten* call, uint32_t weight_argument, uint32_t stride_argument);

/* From [C, O / groups, spatial...] to [O, spatial..., C / groups]. */
xgr_value_id xgr_aten_transposed_filter(xgr_emitter* emitter, xgr_value_id weight, int64_t groups);

#endif
