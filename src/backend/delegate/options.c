/* Sets the options of the process, one of which acts on what loads share. */
#include "backend/delegate/shared.h"
#include "xgr/backend.h"

static xgr_status set_option(const xgr_option* option, xgr_error* error) {
  bool saves = false;
  const xgr_status status = xgr_settings_apply_to_process(option, &saves, error);
  return saves ? xgr_save_shared_weights(error) : status;
}

xgr_status xgr_backend_set_options(const xgr_option* options, size_t count, xgr_error* error) {
  if (options == NULL && count > 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the list of %zu options is NULL", count);
  }
  xgr_status first_failure = XGR_OK;
  for (size_t i = 0; i < count; i++) {
    const xgr_status status = set_option(&options[i], first_failure == XGR_OK ? error : NULL);
    first_failure = first_failure == XGR_OK ? status : first_failure;
  }
  return first_failure;
}
