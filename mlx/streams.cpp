#include "streams.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace xgr::mlx {
namespace {

struct Pool {
  std::mutex mutex;
  std::condition_variable has_stream;
  size_t count = 0;
  std::vector<mx::Stream> idle;
};

Pool& pool_of(mx::Device::DeviceType device) {
  static auto* const pools = new Pool[2];  // A call may outlive this file's statics.
  return pools[device == mx::Device::gpu ? 1 : 0];
}

mx::Stream take(mx::Device::DeviceType device) {
  Pool& pool = pool_of(device);
  std::unique_lock lock(pool.mutex);
  if (pool.count == 0) {
    const size_t count = std::max(std::thread::hardware_concurrency(), 4U);
    pool.idle.reserve(count);
    while (pool.idle.size() < count) {
      pool.idle.push_back(mx::new_thread_unsafe_stream(device));
    }
    pool.count = count;
  }
  pool.has_stream.wait(lock, [&] { return !pool.idle.empty(); });
  const mx::Stream stream = pool.idle.back();
  pool.idle.pop_back();
  return stream;
}

}  // namespace

Lease::Lease(mx::Device::DeviceType device) : stream(take(device)) {}

Lease::~Lease() {
  Pool& pool = pool_of(stream.device.type);
  const std::lock_guard lock(pool.mutex);
  pool.idle.push_back(stream);
  pool.has_stream.notify_one();
}

}  // namespace xgr::mlx
