#include "backend/settings.h"

#include <inttypes.h>
#include <string.h>

#include "core/numbers.h"
#include "core/system.h"
#include "xgr/backend.h"

/* Every option is a bool, and is named after its member. */
typedef struct setting {
  const char* key;
  size_t offset;
} setting;

#define SETTING(member) \
  { #member, offsetof(xgr_settings, member) }
static const setting table[] = {SETTING(use_graph_runtime), SETTING(prefer_in_tree_kernel)};

static xgr_mutex process_mutex = XGR_MUTEX_INITIALIZER;
static xgr_settings process_settings = {.use_graph_runtime = false, .prefer_in_tree_kernel = true};

static bool* member_of(xgr_settings* settings, const setting* entry) {
  return (bool*)((char*)settings + entry->offset);
}

static xgr_status find_setting(const char* key, const setting** out_entry, xgr_error* error) {
  if (key == NULL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "an option has no key");
  }
  for (size_t i = 0; i < XGR_COUNT_OF(table); i++) {
    if (strcmp(table[i].key, key) == 0) {
      *out_entry = &table[i];
      return XGR_OK;
    }
  }
  return xgr_fail(error, XGR_NOT_FOUND, "there is no option '%s'", key);
}

xgr_status xgr_option_parse(const char* key, const char* text, xgr_option* out_option, xgr_error* error) {
  if (text == NULL || out_option == NULL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "xgr_option_parse needs a text and a place for the option");
  }
  const setting* entry = NULL;
  XGR_TRY(find_setting(key, &entry, error));
  const bool is_true = strcmp(text, "true") == 0 || strcmp(text, "1") == 0;
  if (!is_true && strcmp(text, "false") != 0 && strcmp(text, "0") != 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "option '%s' takes true or false, not '%s'", key, text);
  }
  *out_option = (xgr_option){.key = key, .type = XGR_OPTION_BOOL, .number = is_true};
  return XGR_OK;
}

xgr_settings xgr_settings_of_process(void) {
  xgr_mutex_lock(&process_mutex);
  const xgr_settings copy = process_settings;
  xgr_mutex_unlock(&process_mutex);
  return copy;
}

xgr_status xgr_settings_apply(xgr_settings* settings, const xgr_option* option, xgr_error* error) {
  const setting* entry = NULL;
  XGR_TRY(find_setting(option->key, &entry, error));
  if (option->type != XGR_OPTION_BOOL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "option '%s' takes a bool", entry->key);
  }
  if (option->number != 0 && option->number != 1) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "option '%s' takes 0 or 1, not %" PRId64, entry->key, option->number);
  }
  *member_of(settings, entry) = option->number != 0;
  return XGR_OK;
}

static bool is_unknown(const xgr_option* option) {
  const setting* entry = NULL;
  return find_setting(option->key, &entry, NULL) == XGR_NOT_FOUND;
}

xgr_status xgr_settings_apply_spec(xgr_settings* settings, const xgr_option* option, xgr_error* error) {
  return is_unknown(option) || option->type != XGR_OPTION_BOOL ? XGR_OK : xgr_settings_apply(settings, option, error);
}

xgr_status xgr_backend_set_options(const xgr_option* options, size_t count, xgr_error* error) {
  if (options == NULL && count > 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the list of %zu options is NULL", count);
  }
  xgr_status first_failure = XGR_OK;
  xgr_mutex_lock(&process_mutex);
  for (size_t i = 0; i < count; i++) {
    if (!is_unknown(&options[i])) {
      const xgr_status status =
          xgr_settings_apply(&process_settings, &options[i], first_failure == XGR_OK ? error : NULL);
      first_failure = first_failure == XGR_OK ? status : first_failure;
    }
  }
  xgr_mutex_unlock(&process_mutex);
  return first_failure;
}

xgr_status xgr_backend_get_option(const char* key, xgr_option* out_option, xgr_error* error) {
  if (out_option == NULL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "xgr_backend_get_option needs a place for the option");
  }
  const setting* entry = NULL;
  XGR_TRY(find_setting(key, &entry, error));
  xgr_settings settings = xgr_settings_of_process();
  *out_option = (xgr_option){.key = entry->key, .type = XGR_OPTION_BOOL, .number = *member_of(&settings, entry)};
  return XGR_OK;
}
