#include "backend/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "core/os/threads.h"
#include "xgr/backend.h"

/* An option is named after its member. */
typedef struct setting {
  const char* key;
  size_t offset;
  xgr_option_type type;
  int64_t least, largest; /* Value, or length of a string. */
} setting;

#define SETTING(member, type, least, largest) \
  { #member, offsetof(xgr_settings, member), XGR_OPTION_##type, least, largest }
static const setting table[] = {
    SETTING(use_graph_runtime, BOOL, 0, 1),
    SETTING(prefer_in_tree_kernel, BOOL, 0, 1),
    SETTING(force_in_tree_kernel, BOOL, 0, 1),
    SETTING(use_winograd, BOOL, 0, 1),
    SETTING(optimize, BOOL, 0, 1),
    SETTING(lower_precision, BOOL, 0, 1),
    SETTING(quantize_inputs, BOOL, 0, 1),
    SETTING(float16_cache, BOOL, 0, 1),
    SETTING(share_state, BOOL, 0, 1),
    SETTING(seed, INT, XGR_NO_SEED, INT64_MAX),
    SETTING(trust_files, BOOL, 0, 1),
    SETTING(workspace_sharing_mode, INT, 0, XGR_SHARE_PER_PROCESS),
    SETTING(weight_cache_enabled, BOOL, 0, 1),
    SETTING(packed_cache_path, STRING, 0, XGR_MAX_PATH),
    SETTING(save_weight_cache_on_disk, BOOL, 0, 1),
    SETTING(mlx_device, STRING, 0, XGR_LONGEST_NAME),
    SETTING(mlx_cache_length, INT, 0, INT32_MAX),
    SETTING(clear_cache_interval, INT, INT32_MIN, INT32_MAX),
    SETTING(skip_mutable_buffer_init, BOOL, 0, 1),
    SETTING(cache_key, STRING, 0, XGR_LONGEST_NAME),
};

static xgr_mutex process_mutex = XGR_MUTEX_INITIALIZER;
static xgr_settings process_settings = {.prefer_in_tree_kernel = true,
                                        .use_winograd = true,
                                        .optimize = true,
                                        .share_state = true,
                                        .seed = XGR_NO_SEED,
                                        .workspace_sharing_mode = XGR_SHARE_PER_PROCESS};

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

static xgr_status check_value(const setting* entry, const xgr_option* option, xgr_error* error) {
  static const char* const types[] = {
      [XGR_OPTION_BOOL] = "a bool", [XGR_OPTION_INT] = "an int", [XGR_OPTION_STRING] = "a string"};
  if (option->type != entry->type || (option->type == XGR_OPTION_STRING && option->string == NULL)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "option '%s' takes %s", entry->key, types[entry->type]);
  }
  const bool is_string = entry->type == XGR_OPTION_STRING;
  const int64_t value = is_string ? (int64_t)strlen(option->string) : option->number;
  if (value < entry->least || value > entry->largest) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "option '%s' takes %" PRId64 " %s %" PRId64 "%s, not %" PRId64,
                    entry->key, entry->least, entry->largest == 1 ? "or" : "to", entry->largest,
                    is_string ? " bytes" : "", value);
  }
  const bool is_device = is_string && entry->offset == offsetof(xgr_settings, mlx_device) && value > 0;
  return is_device && strcmp(option->string, "cpu") != 0 && strcmp(option->string, "gpu") != 0
             ? xgr_fail(error, XGR_INVALID_ARGUMENT, "option 'mlx_device' takes cpu or gpu, not '%s'", option->string)
             : XGR_OK;
}

static bool parse_number(const setting* entry, const char* text, int64_t* out_number) {
  if (entry->type == XGR_OPTION_BOOL) {
    *out_number = strcmp(text, "true") == 0 || strcmp(text, "1") == 0;
    return *out_number != 0 || strcmp(text, "false") == 0 || strcmp(text, "0") == 0;
  }
  char* end = NULL;
  errno = 0;
  *out_number = strtoll(text, &end, 10);
  return end != text && *end == 0 && errno == 0;
}

xgr_status xgr_option_parse(const char* key, const char* text, xgr_option* out_option, xgr_error* error) {
  if (text == NULL || out_option == NULL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "xgr_option_parse needs a text and a place for the option");
  }
  const setting* entry = NULL;
  XGR_TRY(find_setting(key, &entry, error));
  xgr_option option = {.key = key, .type = entry->type, .string = entry->type == XGR_OPTION_STRING ? text : NULL};
  if (entry->type != XGR_OPTION_STRING && !parse_number(entry, text, &option.number)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "option '%s' takes %s, not '%s'", key,
                    entry->type == XGR_OPTION_BOOL ? "true or false" : "a whole number that fits in int64", text);
  }
  XGR_TRY(check_value(entry, &option, error));
  *out_option = option;
  return XGR_OK;
}

static xgr_settings copy_of_process_settings(void) {
  xgr_mutex_lock(&process_mutex);
  const xgr_settings copy = process_settings;
  xgr_mutex_unlock(&process_mutex);
  return copy;
}

xgr_settings xgr_settings_of_process(void) {
  xgr_settings settings = copy_of_process_settings();
  settings.packed_cache_path[0] = 0;
  return settings;
}

xgr_plan_options xgr_settings_plan_options(const xgr_settings* settings) {
  xgr_digest seed = {0};
  if (settings->seed != XGR_NO_SEED) {
    xgr_digest_add_int(&seed, settings->seed);
  }
  const xgr_cpu_features cpu = xgr_cpu_detect();
  return (xgr_plan_options){
      .seed = seed,
      .target = {.cpu = cpu,
                 .prefers_in_tree = settings->prefer_in_tree_kernel || settings->force_in_tree_kernel,
                 .forces_products = settings->force_in_tree_kernel,
                 .avoids_winograd = !settings->use_winograd,
                 .has_float16_caches = settings->float16_cache,
                 .lowers_precision = settings->lower_precision,
                 .multiplies_bfloat16 = settings->lower_precision && xgr_cpu_has(cpu, XGR_CPU_FAST_BF16),
                 .quantizes_inputs = settings->quantize_inputs,
                 .is_literal = !settings->optimize}};
}

xgr_status xgr_settings_apply(xgr_settings* settings, const xgr_option* option, xgr_error* error) {
  const setting* entry = NULL;
  XGR_TRY(find_setting(option->key, &entry, error));
  XGR_TRY(check_value(entry, option, error));
  void* member = (char*)settings + entry->offset;
  if (entry->type == XGR_OPTION_BOOL) {
    *(bool*)member = option->number != 0;
  } else if (entry->type == XGR_OPTION_INT) {
    *(int64_t*)member = option->number;
  } else {
    memcpy(member, option->string, strlen(option->string) + 1);
  }
  return XGR_OK;
}

xgr_status xgr_settings_apply_spec(xgr_settings* settings, const xgr_option* option, xgr_error* error) {
  const setting* entry = NULL;
  const xgr_status found = find_setting(option->key, &entry, NULL);
  const bool is_ignored = found == XGR_NOT_FOUND || (found == XGR_OK && option->type != entry->type);
  return is_ignored ? XGR_OK : xgr_settings_apply(settings, option, error);
}

xgr_status xgr_settings_apply_to_process(const xgr_option* option, bool* out_saves, xgr_error* error) {
  *out_saves = false;
  const setting* entry = NULL;
  if (find_setting(option->key, &entry, NULL) == XGR_NOT_FOUND) {
    return XGR_OK;
  }
  xgr_mutex_lock(&process_mutex);
  const xgr_status status = xgr_settings_apply(&process_settings, option, error);
  *out_saves = process_settings.save_weight_cache_on_disk;
  process_settings.save_weight_cache_on_disk = false;
  xgr_mutex_unlock(&process_mutex);
  return status;
}

xgr_status xgr_backend_get_option(const char* key, xgr_option* out_option, xgr_error* error) {
  if (out_option == NULL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "xgr_backend_get_option needs a place for the option");
  }
  const setting* entry = NULL;
  XGR_TRY(find_setting(key, &entry, error));
  static _Thread_local char string[XGR_MAX_PATH + 1];
  const xgr_settings settings = copy_of_process_settings();
  const void* member = (const char*)&settings + entry->offset;
  *out_option = (xgr_option){.key = entry->key, .type = entry->type};
  if (entry->type == XGR_OPTION_STRING) {
    out_option->string = memcpy(string, member, strlen(member) + 1);
  } else {
    out_option->number = entry->type == XGR_OPTION_BOOL ? *(const bool*)member : *(const int64_t*)member;
  }
  return XGR_OK;
}
