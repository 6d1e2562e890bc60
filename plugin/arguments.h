// Describes the values of a delegate call to xgr, and gives the outputs their new shapes afterwards.
#ifndef XGR_PLUGIN_ARGUMENTS_H
#define XGR_PLUGIN_ARGUMENTS_H

#include <executorch/runtime/core/evalue.h>
#include <executorch/runtime/core/exec_aten/util/tensor_dimension_limit.h>
#include <executorch/runtime/core/span.h>

#include <array>
#include <unordered_map>
#include <vector>

#include "xgr/backend.h"

namespace xgr::plugin {

// Lives as long as its delegate, so that a repeated call allocates nothing.
class Arguments {
 public:
  using Values = executorch::runtime::Span<executorch::runtime::EValue*>;

  // One for each value, valid until the next call. An int is an int64 of rank 0, and any other value that is no
  // tensor is all zeros.
  const xgr_argument* describe(Values values);

  // After a successful run on the same values.
  executorch::runtime::Error resize_outputs(Values values);

 private:
  using Dims = std::array<int64_t, executorch::runtime::kTensorDimensionLimit>;

  xgr_argument describe_tensor(const executorch::aten::Tensor& tensor, Dims& dims) const;

  std::vector<xgr_argument> arguments_;
  std::vector<Dims> dims_;
  // A tensor does not tell its capacity, but an output starts at its upper bound. So this has the bytes that each
  // had before it was first resized. It is by tensor, as one delegate may serve several calls of a method.
  std::unordered_map<const executorch::aten::TensorImpl*, size_t> capacities_;
};

}  // namespace xgr::plugin

#endif
