#include "status.h"

#include <executorch/runtime/platform/log.h>

#include <cstring>

namespace xgr::plugin {
namespace {

using executorch::runtime::Error;

// ExecuTorch cuts a log line at 255 bytes, and a line has the subject too.
constexpr int kPieceSize = 200;

Error nearest_error(xgr_status status) {
  switch (status) {
    case XGR_OK:
      return Error::Ok;
    case XGR_INVALID_ARGUMENT:
      return Error::InvalidArgument;
    case XGR_INVALID_MODEL:
      return Error::InvalidProgram;
    case XGR_UNSUPPORTED:
      return Error::NotSupported;
    case XGR_NOT_FOUND:  // Only named data can be missing.
      return Error::InvalidExternalData;
    case XGR_OUT_OF_MEMORY:
      return Error::MemoryAllocationFailed;
    case XGR_LIMIT_EXCEEDED:
      return Error::OutOfResources;
    case XGR_IO_ERROR:
      return Error::AccessFailed;
    case XGR_BUSY:
    case XGR_CANCELLED:
      return Error::InvalidState;
    case XGR_INTERNAL:
      break;
  }
  return Error::Internal;
}

}  // namespace

Error report(xgr_status status, const xgr_error& error, [[maybe_unused]] const char* subject) {
  const size_t size = status == XGR_OK ? 0 : std::strlen(error.message);
  for (size_t start = 0; start < size; start += kPieceSize) {
    ET_LOG(Error, "xgr: %.40s: %.*s", subject, kPieceSize, error.message + start);
  }
  return nearest_error(status);
}

}  // namespace xgr::plugin
