// ExecuTorch's values as .npy files, which have PyTorch's shape whatever the dim order is. Failures throw.
#ifndef XGR_RUNNER_TENSORS_H
#define XGR_RUNNER_TENSORS_H

#include <executorch/extension/tensor/tensor.h>
#include <executorch/runtime/core/evalue.h>
#include <executorch/runtime/executor/method_meta.h>

#include <string>

// The wheel exports these from libexecutorch_threadpool.so, but does not ship their header.
namespace executorch::extension::threadpool {
class ThreadPool {
 public:
  bool _unsafe_reset_threadpool(uint32_t thread_count);
};
ThreadPool* get_threadpool();
}  // namespace executorch::extension::threadpool

namespace xgr::host {

// The tensor has the type and the dim order of `wanted`. Floats of another width are converted.
executorch::extension::TensorPtr read_tensor(const std::string& path, const executorch::runtime::TensorInfo& wanted);

// Writes what the xgr command would: nothing for None.
void write_value(const std::string& path, const executorch::runtime::EValue& value);

}  // namespace xgr::host

#endif
