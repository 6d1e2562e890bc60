// Carries xgr's failures into ExecuTorch.
#ifndef XGR_PLUGIN_STATUS_H
#define XGR_PLUGIN_STATUS_H

#include <executorch/runtime/core/error.h>

#include "xgr/status.h"

namespace xgr::plugin {

// Returns ExecuTorch's nearest code. A failure goes to its log, as "xgr: `subject`: the message".
executorch::runtime::Error report(xgr_status status, const xgr_error& error, const char* subject);

}  // namespace xgr::plugin

#endif
