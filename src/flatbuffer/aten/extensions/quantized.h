/* What other families need of the quantised operators. */
#ifndef XGR_FLATBUFFER_ATEN_EXTENSIONS_QUANTIZED_H
#define XGR_FLATBUFFER_ATEN_EXTENSIONS_QUANTIZED_H

#include "flatbuffer/aten/aten.h"

/* (levels - zero_points) * scales, as float32. The zero points are optional, and both broadcast. */
xgr_value_id xgr_emit_dequantized(xgr_emitter* emitter, xgr_value_id levels, xgr_value_id scales,
                                  xgr_value_id zero_points);

#endif
