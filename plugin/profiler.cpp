#include "profiler.h"

#include <cstdio>
#include <cstring>

namespace xgr::plugin {
namespace {

const char* runner_name(xgr_runner runner) {
  if (runner == XGR_RUNNER_DELEGATE) {
    return "legacy";
  }
  return runner == XGR_RUNNER_XNNPACK ? "xnnpack" : "in_tree";
}

}  // namespace

const xgr_observation* Profiler::observation() const {
  constexpr auto kAllEvents = executorch::runtime::EventTracerProfilingLevel::kProfileAllEvents;
  return tracer_ != nullptr && tracer_->event_tracer_profiling_level() == kAllEvents ? &observation_ : nullptr;
}

void Profiler::before_step(void* context, const xgr_step_info* /*step*/) {
  static_cast<Profiler*>(context)->start_ = executorch::runtime::pal_current_ticks();
}

// The event is logged whole, so a step that fails leaves none open. Tracers copy the strings.
void Profiler::after_step(void* context, const xgr_step_info* step) {
  const et_timestamp_t end = executorch::runtime::pal_current_ticks();
  const Profiler& self = *static_cast<Profiler*>(context);
  char name[128];
  std::snprintf(name, sizeof name, "%s %s #%zu", runner_name(step->runner), step->op, step->index);
  self.tracer_->log_profiling_delegate(name, executorch::runtime::kUnsetDelegateDebugIntId, self.start_, end,
                                       step->kernel, std::strlen(step->kernel));
}

}  // namespace xgr::plugin
