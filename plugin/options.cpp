#include "options.h"

#include <executorch/runtime/platform/log.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <sstream>
#include <string>

#include "status.h"
#include "xgr/backend.h"

namespace xgr::plugin {
namespace {

using executorch::runtime::BackendOption;
using executorch::runtime::Error;
using Text = std::array<char, executorch::runtime::kMaxOptionValueLength>;

constexpr const char* kVariable = "XGR_OPTIONS";

xgr_option borrow_option(const BackendOption& option) {
  if (const bool* flag = std::get_if<bool>(&option.value)) {
    return {option.key, XGR_OPTION_BOOL, *flag, nullptr, nullptr};
  }
  if (const int* number = std::get_if<int>(&option.value)) {
    return {option.key, XGR_OPTION_INT, *number, nullptr, nullptr};
  }
  return {option.key, XGR_OPTION_STRING, 0, std::get<Text>(option.value).data(), nullptr};
}

void apply_entry(const std::string& entry) {
  const size_t equals = entry.find('=');
  if (equals == std::string::npos) {
    ET_LOG(Error, "xgr: %s: '%s' is not KEY=VALUE", kVariable, entry.c_str());
    return;
  }
  const std::string key = entry.substr(0, equals);
  xgr_option option;
  xgr_error error;
  xgr_status status = xgr_option_parse(key.c_str(), entry.c_str() + equals + 1, &option, &error);
  if (status == XGR_OK) {
    status = xgr_backend_set_options(&option, 1, &error);
  }
  report(status, error, kVariable);
}

void apply_environment() {
  const char* text = std::getenv(kVariable);
  std::istringstream entries(text != nullptr ? text : "");
  for (std::string entry; std::getline(entries, entry, ',');) {
    if (!entry.empty()) {
      apply_entry(entry);
    }
  }
}

}  // namespace

std::vector<xgr_option> borrow_options(executorch::runtime::Span<const BackendOption> options) {
  std::vector<xgr_option> borrowed;
  for (const BackendOption& option : options) {
    borrowed.push_back(borrow_option(option));
  }
  return borrowed;
}

Error read_option(BackendOption& option) {
  xgr_option found;
  xgr_error error;
  const xgr_status status = xgr_backend_get_option(option.key, &found, &error);
  if (status != XGR_OK) {
    return status == XGR_NOT_FOUND ? Error::Ok : report(status, error, "get_option");
  }
  if (found.type == XGR_OPTION_BOOL) {
    option.value = found.number != 0;
  } else if (found.type == XGR_OPTION_INT) {
    option.value = static_cast<int>(found.number);
  } else {
    Text text{};
    std::snprintf(text.data(), text.size(), "%s", found.string);
    option.value = text;
  }
  return Error::Ok;
}

void apply_environment_once() {
  static std::once_flag once;
  std::call_once(once, apply_environment);
}

}  // namespace xgr::plugin
