// Lends each call a stream of its own, so that calls do not wait for each other.
//
// MLX's default streams will not do. Their device is one for the whole process, and each thread that ever calls would
// leave a thread of MLX's behind. Streams that any thread may use cannot be made while another is in use, so a device's
// are all made at once. They are never destroyed.
#ifndef XGR_MLX_STREAMS_H
#define XGR_MLX_STREAMS_H

#include <mlx/mlx.h>

namespace xgr::mlx {

namespace mx = ::mlx::core;

class Lease {
 public:
  // It waits only if more calls are running than there are cores, and more than four.
  explicit Lease(mx::Device::DeviceType device);
  ~Lease();
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  const mx::Stream stream;
};

}  // namespace xgr::mlx

#endif
