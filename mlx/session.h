// A loaded payload, and one instance's use of it. See backend/mlx/bridge.h.
//
// MLX lets threads share an array once it has been computed and waited for, which all of a model's have. Whatever else
// a call touches is its session's.
#ifndef XGR_MLX_SESSION_H
#define XGR_MLX_SESSION_H

#include "backend/mlx/bridge.h"
#include "interpreter.h"

namespace xgr::mlx {

mx::Device::DeviceType device_type(xgr_mlx_device device);

struct Model {
  Model(const xgr_mlx_program& parsed, xgr_mlx_options options);

  const xgr_mlx_program& program;
  const mx::Device::DeviceType device;
  const int64_t clear_cache_interval;
  Slots initial;  // The constants, and any buffers that the init chain has used.
};

class Session {
 public:
  explicit Session(const Model& model) : model_(model) {}

  void run(const xgr_mlx_call& request);
  void drop_results() { results_.clear(); }
  void write_states(const xgr_mlx_tensor* places);
  void drop_states() { states_.clear(); }

 private:
  void read_states(const xgr_mlx_tensor* sources, mx::Stream stream);
  void compute(const xgr_mlx_call& request);

  const Model& model_;
  std::vector<mx::array> states_;  // Empty while the caller has them.
  bool has_unwritten_states_ = false;
  std::vector<mx::array> results_;
  int64_t call_count_ = 0;
};

}  // namespace xgr::mlx

#endif
