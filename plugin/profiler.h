// Reports the steps of a delegate call to ExecuTorch's event tracer.
#ifndef XGR_PLUGIN_PROFILER_H
#define XGR_PLUGIN_PROFILER_H

#include <executorch/runtime/core/event_tracer.h>

#include "xgr/inspect.h"

namespace xgr::plugin {

// Each step is one delegate event named "RUNNER OPERATOR #INDEX", with the name of its kernel as metadata.
class Profiler {
 public:
  explicit Profiler(executorch::runtime::EventTracer* tracer) : tracer_(tracer) {}
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;

  // Null if there is no tracer, or it wants no events from within a method.
  const xgr_observation* observation() const;

 private:
  static void before_step(void* context, const xgr_step_info* step);
  static void after_step(void* context, const xgr_step_info* step);

  executorch::runtime::EventTracer* tracer_;
  et_timestamp_t start_ = 0;
  xgr_observation observation_{sizeof(xgr_observation), false, {this, before_step, after_step}};
};

}  // namespace xgr::plugin

#endif
