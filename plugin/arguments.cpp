#include "arguments.h"

#include <executorch/runtime/core/exec_aten/util/tensor_util.h>

#include <algorithm>

#include "dtypes.h"

namespace xgr::plugin {

using executorch::aten::Tensor;
using executorch::runtime::Error;

xgr_argument Arguments::describe_tensor(const Tensor& tensor, Dims& dims) const {
  const auto sizes = tensor.sizes();
  if (sizes.size() > dims.size()) {
    return {};  // No payload has such a rank, so one that uses the tensor refuses this.
  }
  std::copy(sizes.begin(), sizes.end(), dims.begin());
  const auto resized = capacities_.find(tensor.unsafeGetTensorImpl());
  const size_t capacity = resized != capacities_.end() ? resized->second : tensor.nbytes();
  void* data = tensor.mutable_data_ptr();
  return {dtype_of(tensor.scalar_type()), sizes.size(), dims.data(),
          tensor.dim_order().data(),      data,         data != nullptr ? capacity : 0};
}

const xgr_argument* Arguments::describe(Values values) {
  arguments_.resize(values.size());
  dims_.resize(values.size());
  for (size_t i = 0; i < values.size(); i++) {
    arguments_[i] = values[i]->isTensor() ? describe_tensor(values[i]->toTensor(), dims_[i]) : xgr_argument{};
    if (values[i]->isInt()) {
      arguments_[i] = {XGR_INT64, 0, nullptr, nullptr, &values[i]->payload.copyable_union.as_int, sizeof(int64_t)};
    }
  }
  return arguments_.data();
}

Error Arguments::resize_outputs(Values values) {
  for (size_t i = 0; i < values.size(); i++) {
    if (arguments_[i].rank == 0) {
      continue;
    }
    const Tensor& tensor = values[i]->toTensor();
    const executorch::aten::ArrayRef<int64_t> dims(arguments_[i].dims, arguments_[i].rank);
    if (!std::equal(dims.begin(), dims.end(), tensor.sizes().begin())) {
      capacities_.try_emplace(tensor.unsafeGetTensorImpl(), tensor.nbytes());
      ET_CHECK_OK_OR_RETURN_ERROR(executorch::runtime::resize_tensor(tensor, dims),
                                  "xgr: argument %zu cannot take the shape of its result", i);
    }
  }
  return Error::Ok;
}

}  // namespace xgr::plugin
