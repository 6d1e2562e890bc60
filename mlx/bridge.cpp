// backend/mlx/bridge.h on libmlx. It turns exceptions into statuses.
#include <cstdio>

#include "session.h"

namespace mx = mlx::core;

struct xgr_mlx_model : xgr::mlx::Model {
  using Model::Model;
};

struct xgr_mlx_session : xgr::mlx::Session {
  using Session::Session;
};

namespace {

template <typename Work>
xgr_status guarded(xgr_status on_failure, xgr_error* error, const Work& work) {
  try {
    work();
    return XGR_OK;
  } catch (const std::exception& failure) {
    std::snprintf(error->message, sizeof error->message, "MLX: %s", failure.what());
    return dynamic_cast<const std::bad_alloc*>(&failure) != nullptr ? XGR_OUT_OF_MEMORY : on_failure;
  }
}

bool has_metal(xgr_mlx_device device) {
  return mx::metal::is_available() && xgr::mlx::device_type(device) == mx::Device::gpu;
}

xgr_status load(const xgr_mlx_program* program, xgr_mlx_options options, xgr_mlx_model** out_model, xgr_error* error) {
  const xgr_status found = guarded(XGR_UNSUPPORTED, error, [&] {
    xgr::mlx::require(mx::is_available(xgr::mlx::device_type(options.device)),
                      "it finds no GPU here: set mlx_device to cpu");
  });
  return found == XGR_OK ? guarded(XGR_INVALID_MODEL, error, [&] { *out_model = new xgr_mlx_model(*program, options); })
                         : found;
}

void destroy(void* model) { delete static_cast<xgr_mlx_model*>(model); }

xgr_status open_session(const xgr_mlx_model* model, xgr_mlx_session** out_session, xgr_error* error) {
  return guarded(XGR_INTERNAL, error, [&] { *out_session = new xgr_mlx_session(*model); });
}

void close_session(xgr_mlx_session* session) { delete session; }

xgr_status run(xgr_mlx_session* session, const xgr_mlx_call* call, xgr_error* error) {
  return guarded(XGR_INVALID_ARGUMENT, error, [&] { session->run(*call); });
}

xgr_status write_states(xgr_mlx_session* session, const xgr_mlx_tensor* states, xgr_error* error) {
  return guarded(XGR_INTERNAL, error, [&] { session->write_states(states); });
}

void drop_results(xgr_mlx_session* session) { session->drop_results(); }
void drop_states(xgr_mlx_session* session) { session->drop_states(); }

}  // namespace

const xgr_mlx_bridge xgr_mlx_on_libmlx = {has_metal, load,         destroy,      open_session, close_session,
                                          run,       drop_results, write_states, drop_states};
