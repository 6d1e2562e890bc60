/* The payloads of tests/payloads, and delegates made from them. */
#ifndef XGR_TESTS_SUPPORT_PAYLOAD_H
#define XGR_TESTS_SUPPORT_PAYLOAD_H

#include "support/fixture.h"
#include "xgr/backend.h"

/* Free `data` with free. */
typedef struct xgr_test_file {
  uint8_t* data;
  size_t size;
} xgr_test_file;

/* Reads FOLDER/NAME.EXTENSION, and puts a NUL after it. */
xgr_test_file xgr_test_file_read(const char* folder, const char* name, const char* extension);
xgr_test_file xgr_test_payload(const char* name);

/* Loads a copy of the payload, which is then overwritten and freed. `options` may be NULL.
 * `use_graph_runtime` goes in as a runtime spec, ahead of at most three of theirs. */
xgr_status xgr_test_delegate_init(xgr_test_file payload, bool use_graph_runtime, const xgr_delegate_options* options,
                                  xgr_delegate** out_delegate, xgr_error* error);

bool xgr_test_uses_graph_runtime(const xgr_delegate* delegate);

#endif
