#include "core/dtype.h"

#include "core/numbers.h"

static const xgr_dtype_traits traits[] = {
    [XGR_DTYPE_NONE] = {"unknown", 0, XGR_CLASS_NONE, 0, 0},
    [XGR_FLOAT32] = {"float32", 32, XGR_CLASS_FLOAT, 0, 0},
    [XGR_FLOAT16] = {"float16", 16, XGR_CLASS_FLOAT, 0, 0},
    [XGR_BFLOAT16] = {"bfloat16", 16, XGR_CLASS_FLOAT, 0, 0},
    [XGR_FLOAT64] = {"float64", 64, XGR_CLASS_FLOAT, 0, 0},
    [XGR_BOOL] = {"bool", 8, XGR_CLASS_BOOL, 0, 1},
    [XGR_INT8] = {"int8", 8, XGR_CLASS_INTEGER, INT8_MIN, INT8_MAX},
    [XGR_INT16] = {"int16", 16, XGR_CLASS_INTEGER, INT16_MIN, INT16_MAX},
    [XGR_INT32] = {"int32", 32, XGR_CLASS_INTEGER, INT32_MIN, INT32_MAX},
    [XGR_INT64] = {"int64", 64, XGR_CLASS_INTEGER, INT64_MIN, INT64_MAX},
    [XGR_UINT8] = {"uint8", 8, XGR_CLASS_INTEGER, 0, UINT8_MAX},
    [XGR_UINT16] = {"uint16", 16, XGR_CLASS_INTEGER, 0, UINT16_MAX},
    [XGR_UINT32] = {"uint32", 32, XGR_CLASS_INTEGER, 0, UINT32_MAX},
    [XGR_UINT64] = {"uint64", 64, XGR_CLASS_INTEGER, 0, INT64_MAX},
    [XGR_UINT4] = {"uint4", 4, XGR_CLASS_INTEGER, 0, 15},
    [XGR_COMPLEX32] = {"complex32", 32, XGR_CLASS_COMPLEX, 0, 0},
    [XGR_COMPLEX64] = {"complex64", 64, XGR_CLASS_COMPLEX, 0, 0},
    [XGR_COMPLEX128] = {"complex128", 128, XGR_CLASS_COMPLEX, 0, 0},
    [XGR_FLOAT8_E5M2] = {"float8_e5m2", 8, XGR_CLASS_FLOAT, 0, 0},
    [XGR_FLOAT8_E4M3FN] = {"float8_e4m3fn", 8, XGR_CLASS_FLOAT, 0, 0},
    [XGR_FLOAT8_E5M2FNUZ] = {"float8_e5m2fnuz", 8, XGR_CLASS_FLOAT, 0, 0},
    [XGR_FLOAT8_E4M3FNUZ] = {"float8_e4m3fnuz", 8, XGR_CLASS_FLOAT, 0, 0},
    [XGR_BITS16] = {"bits16", 16, XGR_CLASS_OPAQUE, 0, 0},
    [XGR_UINT4X2] = {"quint4x2", 8, XGR_CLASS_OPAQUE, 0, 0},
    [XGR_UINT2X4] = {"quint2x4", 8, XGR_CLASS_OPAQUE, 0, 0},
};

const xgr_dtype_traits* xgr_traits(xgr_dtype dtype) {
  return &traits[(size_t)dtype < XGR_COUNT_OF(traits) ? dtype : XGR_DTYPE_NONE];
}

const char* xgr_dtype_name(xgr_dtype dtype) { return xgr_traits(dtype)->name; }

size_t xgr_dtype_size(xgr_dtype dtype) { return xgr_traits(dtype)->bits / 8U; }
