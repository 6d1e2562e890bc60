// The element types that ExecuTorch and xgr both compute with.
#ifndef XGR_PLUGIN_DTYPES_H
#define XGR_PLUGIN_DTYPES_H

#include <executorch/runtime/core/exec_aten/exec_aten.h>

#include "xgr/types.h"

namespace xgr::plugin {

// XGR_DTYPE_NONE for any other type. A quantised type is its plain integers.
constexpr xgr_dtype dtype_of(executorch::aten::ScalarType type) {
  using executorch::aten::ScalarType;
  constexpr struct {
    ScalarType theirs;
    xgr_dtype ours;
  } kPairs[] = {
      {ScalarType::Float, XGR_FLOAT32},
      {ScalarType::Half, XGR_FLOAT16},
      {ScalarType::BFloat16, XGR_BFLOAT16},
      {ScalarType::Double, XGR_FLOAT64},
      {ScalarType::Char, XGR_INT8},
      {ScalarType::Short, XGR_INT16},
      {ScalarType::Int, XGR_INT32},
      {ScalarType::Long, XGR_INT64},
      {ScalarType::Byte, XGR_UINT8},
      {ScalarType::UInt16, XGR_UINT16},
      {ScalarType::UInt32, XGR_UINT32},
      {ScalarType::UInt64, XGR_UINT64},
      {ScalarType::Bool, XGR_BOOL},
      {ScalarType::QInt8, XGR_INT8},
      {ScalarType::QUInt8, XGR_UINT8},
      {ScalarType::QInt32, XGR_INT32},
      {ScalarType::ComplexFloat, XGR_COMPLEX64},
      {ScalarType::ComplexDouble, XGR_COMPLEX128},
  };
  for (const auto& pair : kPairs) {
    if (pair.theirs == type) {
      return pair.ours;
    }
  }
  return XGR_DTYPE_NONE;
}

}  // namespace xgr::plugin

#endif
