#include "named_data.h"

namespace xgr::plugin {
namespace {

using executorch::runtime::Error;

xgr_status nearest_status(Error error) {
  if (error == Error::NotFound) {
    return XGR_NOT_FOUND;
  }
  return error == Error::MemoryAllocationFailed ? XGR_OUT_OF_MEMORY : XGR_IO_ERROR;
}

}  // namespace

void NamedData::offer(const executorch::runtime::NamedDataMap* map, xgr_delegate_options& options) {
  map_ = map;
  if (map != nullptr) {
    options.find_data = find;
    options.release_data = release;
    options.releases_data_early = true;
    options.find_data_context = this;
  }
}

xgr_status NamedData::find(void* context, const char* key, size_t key_size, const void** out_data, size_t* out_size) {
  NamedData& self = *static_cast<NamedData*>(context);
  const std::string name(key, key_size);
  auto held = self.buffers_.find(name);
  if (held == self.buffers_.end()) {
    auto loaded = self.map_->get_data(name);
    if (!loaded.ok()) {
      return nearest_status(loaded.error());
    }
    held = self.buffers_.emplace(name, std::move(*loaded)).first;
  }
  *out_data = held->second.data();
  *out_size = held->second.size();
  return XGR_OK;
}

// Several keys may name the same bytes.
void NamedData::release(void* context, const void* data) {
  auto& buffers = static_cast<NamedData*>(context)->buffers_;
  for (auto held = buffers.begin(); held != buffers.end();) {
    held = held->second.data() == data ? buffers.erase(held) : std::next(held);
  }
}

}  // namespace xgr::plugin
