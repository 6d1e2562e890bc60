// Lends ExecuTorch's named data to a delegate.
#ifndef XGR_PLUGIN_NAMED_DATA_H
#define XGR_PLUGIN_NAMED_DATA_H

#include <executorch/runtime/core/named_data_map.h>

#include <map>
#include <string>

#include "xgr/backend.h"

namespace xgr::plugin {

// Owns each buffer that the delegate asked for, until the delegate releases it or this object dies.
class NamedData {
 public:
  // `map` may be null. It is read only during the xgr_delegate_init that gets `options`.
  void offer(const executorch::runtime::NamedDataMap* map, xgr_delegate_options& options);

 private:
  static xgr_status find(void* context, const char* key, size_t key_size, const void** out_data, size_t* out_size);
  static void release(void* context, const void* data);

  const executorch::runtime::NamedDataMap* map_ = nullptr;
  std::map<std::string, executorch::runtime::FreeableBuffer> buffers_;
};

}  // namespace xgr::plugin

#endif
