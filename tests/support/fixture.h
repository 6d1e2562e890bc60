/* The programs under tests/fixtures/programs, which generate.py describes, and programs written as JSON.
 * Whatever goes wrong fails the test, unless a function returns a status. */
#ifndef XGR_TESTS_SUPPORT_FIXTURE_H
#define XGR_TESTS_SUPPORT_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "core/region.h"
#include "xgr/program.h"

#define XGR_PROGRAMS_DIR XGR_FIXTURES_DIR "/programs"

/* Like cmocka's assertions, but they show the message. */
void xgr_expect_ok(xgr_status status, const xgr_error* error);
void xgr_expect_refusal(xgr_status status, const xgr_error* error, xgr_status expected, const char* part_of_message);

/* The same, for a call that reports to a variable named `error`. */
#define EXPECT_OK(call) xgr_expect_ok((call), &error)
#define EXPECT_REFUSAL(call, status, message) xgr_expect_refusal((call), &error, (status), (message))

/* A file of a fixture, held in `region` and followed by a NUL. No data if there is no such file. */
xgr_bytes xgr_fixture_file(const char* fixture, const char* name, xgr_region* region);

/* Loads it by path, with its weights if it has any. `options` may be NULL. */
xgr_status xgr_fixture_load(const char* fixture, const xgr_program_options* options, xgr_program** out_program,
                            xgr_error* error);

enum { XGR_FIXTURE_PORTS = 8 };

typedef struct xgr_fixture_call {
  const char* method; /* NULL if the fixture has no such call. */
  size_t input_count;
  xgr_tensor inputs[XGR_FIXTURE_PORTS];
  xgr_tensor outputs[XGR_FIXTURE_PORTS]; /* PyTorch's. All zeros where there is none. */
} xgr_fixture_call;

xgr_fixture_call xgr_fixture_read_call(const char* fixture, size_t index, xgr_region* region);

/* Makes the call, and if that succeeds checks its outputs. */
xgr_status xgr_fixture_run(const xgr_program* program, xgr_instance* instance, const xgr_fixture_call* call,
                           xgr_error* error);

/* A fixture with an instance, ready for its first call. */
typedef struct xgr_loaded {
  xgr_region region;
  xgr_program* program;
  xgr_instance* instance;
  const xgr_method* method;
  xgr_fixture_call call;
} xgr_loaded;

/* Either kind of options may be NULL. */
xgr_loaded xgr_load_fixture(const char* fixture, const xgr_program_options* options,
                            const xgr_instance_options* of_instance);
void xgr_unload(xgr_loaded* model);

/* The instance's saved state, held in `region`. */
xgr_bytes xgr_saved_state(const xgr_instance* instance, xgr_region* region);

/* Both are contiguous. float32 may differ by rounding; anything else must be equal. */
void xgr_expect_tensor(const xgr_tensor* got, const xgr_tensor* expected);

/* Has flatc compile a Program of schema/program.fbs. */
xgr_bytes xgr_pte_from_json(const char* json, xgr_region* region);

/* The same for an MLXGraph of schema/mlx_graph.fbs, with its header. */
xgr_bytes xgr_mlx_payload_from_json(const char* json, xgr_region* region);

#endif
