#include "support/payload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/mapping.h"

static xgr_test_file copy_of(const uint8_t* data, size_t size, size_t spare) {
  const xgr_test_file copy = {calloc(size + spare > 0 ? size + spare : 1, 1), size};
  assert_non_null(copy.data);
  if (copy.data != NULL && size > 0) {
    memcpy(copy.data, data, size);
  }
  return copy;
}

xgr_test_file xgr_test_file_read(const char* folder, const char* name, const char* extension) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s.%s", folder, name, extension);
  xgr_bytes mapping = {0};
  xgr_error error;
  if (xgr_file_map(path, &mapping, &error) != XGR_OK) {
    fail_msg("%s", error.message);
  }
  const xgr_test_file file = copy_of(mapping.data, mapping.size, 1);
  xgr_file_unmap(mapping);
  return file;
}

xgr_test_file xgr_test_payload(const char* name) { return xgr_test_file_read(XGR_PAYLOADS_DIR, name, "bin"); }

xgr_status xgr_test_delegate_init(xgr_test_file payload, bool use_graph_runtime, const xgr_delegate_options* options,
                                  xgr_delegate** out_delegate, xgr_error* error) {
  xgr_delegate_options all = options != NULL ? *options : (xgr_delegate_options){.thread_count = 1};
  all.struct_size = sizeof all;
  xgr_option specs[4] = {{.key = "use_graph_runtime", .type = XGR_OPTION_BOOL, .number = use_graph_runtime}};
  for (size_t i = 0; i < all.runtime_spec_count; i++) {
    specs[i + 1] = all.runtime_specs[i];
  }
  all.runtime_specs = specs;
  all.runtime_spec_count++;
  const xgr_test_file copy = copy_of(payload.data, payload.size, 0);
  const xgr_status status = xgr_delegate_init(copy.data, copy.size, &all, out_delegate, error);
  for (size_t i = 0; i < copy.size; i++) {
    ((volatile uint8_t*)copy.data)[i] = 0xA5;
  }
  free(copy.data);
  return status;
}

bool xgr_test_uses_graph_runtime(const xgr_delegate* delegate) {
  xgr_delegate_info info = {.struct_size = sizeof info};
  assert_int_equal(xgr_delegate_get_info(delegate, &info, NULL), XGR_OK);
  return info.uses_graph_runtime;
}
