// Translates backend options between ExecuTorch and xgr.
#ifndef XGR_PLUGIN_OPTIONS_H
#define XGR_PLUGIN_OPTIONS_H

#include <executorch/runtime/backend/options.h>

#include <vector>

#include "xgr/options.h"

namespace xgr::plugin {

// The result borrows the strings of `options`.
std::vector<xgr_option> borrow_options(executorch::runtime::Span<const executorch::runtime::BackendOption> options);

// Fills in the process-wide value. An unknown key keeps the value that it has, as in the stock backend.
executorch::runtime::Error read_option(executorch::runtime::BackendOption& option);

// The first call sets the options in XGR_OPTIONS, and logs the entries that it cannot use. Thread-safe.
// Not for a static initialiser: ExecuTorch's log may not be ready then.
void apply_environment_once();

}  // namespace xgr::plugin

#endif
