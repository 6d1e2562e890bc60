#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>

#define STRINGIFY(x) #x
#define VERSION_TEXT(major, minor, patch) STRINGIFY(major) "." STRINGIFY(minor) "." STRINGIFY(patch)

const char* xgr_version(void) { return VERSION_TEXT(XGR_VERSION_MAJOR, XGR_VERSION_MINOR, XGR_VERSION_PATCH); }

const char* xgr_status_name(xgr_status status) {
  static const char* const names[] = {
      [XGR_OK] = "ok",
      [XGR_INVALID_ARGUMENT] = "invalid argument",
      [XGR_INVALID_MODEL] = "invalid model",
      [XGR_UNSUPPORTED] = "unsupported",
      [XGR_NOT_FOUND] = "not found",
      [XGR_OUT_OF_MEMORY] = "out of memory",
      [XGR_LIMIT_EXCEEDED] = "limit exceeded",
      [XGR_IO_ERROR] = "input or output error",
      [XGR_BUSY] = "busy",
      [XGR_INTERNAL] = "internal error",
      [XGR_CANCELLED] = "cancelled",
  };
  return (size_t)status < sizeof names / sizeof names[0] ? names[status] : "unknown status";
}

/* Covers C0, DEL and the UTF-8 form of C1, all of which a terminal would act on. */
static void replace_control_characters(char* text) {
  for (unsigned char* at = (unsigned char*)text; *at != 0; at++) {
    if (*at < 0x20 || *at == 0x7F) {
      *at = '?';
    } else if (at[0] == 0xC2 && at[1] >= 0x80 && at[1] <= 0x9F) {
      at[0] = at[1] = '?';
    }
  }
}

void xgr_error_set(xgr_error* error, const char* format, ...) {
  if (error == NULL) {
    return;
  }
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  replace_control_characters(error->message);
}

void xgr_error_prefix(xgr_error* error, const char* format, ...) {
  if (error == NULL) {
    return;
  }
  char context[XGR_ERROR_SIZE / 4];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(context, sizeof context, format, arguments);
  va_end(arguments);
  const xgr_error cause = *error;
  xgr_error_set(error, "%s: %s", context, cause.message);
}
