#define _POSIX_C_SOURCE 200809L

#include "support/fixture.h"

#include <limits.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/limits.h"
#include "core/numbers.h"

extern char** environ;

void xgr_expect_ok(xgr_status status, const xgr_error* error) {
  if (status != XGR_OK) {
    fail_msg("%s: %s", xgr_status_name(status), error->message);
  }
}

void xgr_expect_refusal(xgr_status status, const xgr_error* error, xgr_status expected, const char* part_of_message) {
  if (status != expected || strstr(error->message, part_of_message) == NULL) {
    fail_msg("expected %s with '%s', but got %s: %s", xgr_status_name(expected), part_of_message,
             xgr_status_name(status), status != XGR_OK ? error->message : "");
  }
}

static xgr_bytes read_file(const char* path, xgr_region* region) {
  FILE* file = fopen(path, "rb");
  if (file == NULL) {
    return (xgr_bytes){0};
  }
  assert_int_equal(fseek(file, 0, SEEK_END), 0);
  const size_t size = (size_t)ftell(file);
  rewind(file);
  uint8_t* data = xgr_region_allocate_tensor(region, size + 1);
  assert_int_equal(fread(data, 1, size, file), size);
  fclose(file);
  return (xgr_bytes){data, size};
}

xgr_bytes xgr_fixture_file(const char* fixture, const char* name, xgr_region* region) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, XGR_PROGRAMS_DIR "/%s/%s", fixture, name);
  return read_file(path, region);
}

xgr_status xgr_fixture_load(const char* fixture, const xgr_program_options* options, xgr_program** out_program,
                            xgr_error* error) {
  char model[PATH_MAX];
  char weights[PATH_MAX];
  snprintf(model, sizeof model, XGR_PROGRAMS_DIR "/%s/model.ptn", fixture);
  if (access(model, F_OK) != 0) {
    snprintf(model, sizeof model, XGR_PROGRAMS_DIR "/%s/model.pte", fixture);
  }
  snprintf(weights, sizeof weights, XGR_PROGRAMS_DIR "/%s/weights.ptd", fixture);
  const xgr_data_source data = {.path = weights};
  xgr_program_options all = options != NULL ? *options : (xgr_program_options){.struct_size = sizeof all};
  all.data = &data;
  all.data_count = access(weights, F_OK) == 0;
  return xgr_program_load_file(model, &all, out_program, error);
}

/* Reads only what generate.py saves for calls: version 1, little-endian and contiguous. */
static xgr_tensor read_array(const char* fixture, size_t call, const char* direction, size_t position,
                             xgr_region* region) {
  static const char* const codes[] = {
      [XGR_FLOAT32] = "f4'", [XGR_FLOAT16] = "f2'", [XGR_FLOAT64] = "f8'", [XGR_BOOL] = "b1'",
      [XGR_INT32] = "i4'",   [XGR_INT64] = "i8'",   [XGR_INT8] = "i1'",    [XGR_UINT8] = "u1'"};
  char name[64];
  snprintf(name, sizeof name, "%zu_%s_%zu.npy", call, direction, position);
  const xgr_bytes file = xgr_fixture_file(fixture, name, region);
  if (file.data == NULL) {
    return (xgr_tensor){0};
  }
  const size_t start = 10 + (file.data[8] | (size_t)file.data[9] << 8);
  const char* header = xgr_region_copy_string(region, (const char*)file.data + 10, start - 10);
  int64_t* dims = xgr_region_allocate(region, XGR_MAX_RANK, sizeof *dims);
  xgr_tensor tensor = {.dims = dims, .data = file.data + start, .size = file.size - start};
  for (size_t i = 0; i < XGR_COUNT_OF(codes); i++) {
    tensor.dtype = codes[i] != NULL && strstr(header, codes[i]) != NULL ? (xgr_dtype)i : tensor.dtype;
  }
  assert_int_not_equal(tensor.dtype, XGR_DTYPE_NONE);
  for (char* at = strchr(header, '('); *at != ')' && at[1] != ')';) {
    dims[tensor.rank++] = strtoll(at + 1, &at, 10);
  }
  return tensor;
}

xgr_fixture_call xgr_fixture_read_call(const char* fixture, size_t index, xgr_region* region) {
  xgr_fixture_call call = {0};
  const char* line = (const char*)xgr_fixture_file(fixture, "calls.txt", region).data;
  for (size_t i = 0; line != NULL && *line != '\0' && i < index; i++) {
    line += strcspn(line, "\n") + 1;
  }
  if (line == NULL || *line == '\0') {
    return call;
  }
  call.method = xgr_region_copy_string(region, line, strcspn(line, "\n"));
  for (size_t i = 0; i < XGR_FIXTURE_PORTS; i++) {
    call.inputs[i] = read_array(fixture, index, "input", i, region);
    call.outputs[i] = read_array(fixture, index, "output", i, region);
    call.input_count += call.inputs[i].data != NULL;
  }
  return call;
}

void xgr_expect_tensor(const xgr_tensor* got, const xgr_tensor* expected) {
  assert_int_equal(got->dtype, expected->dtype);
  assert_int_equal(got->rank, expected->rank);
  for (size_t i = 0; i < expected->rank; i++) {
    assert_int_equal(got->dims[i], expected->dims[i]);
  }
  assert_true(got->size >= expected->size);
  if (expected->dtype != XGR_FLOAT32) {
    assert_memory_equal(got->data, expected->data, expected->size);
    return;
  }
  for (size_t i = 0; i < expected->size / sizeof(float); i++) {
    const float ours = ((const float*)got->data)[i];
    const float theirs = ((const float*)expected->data)[i];
    if (!(fabsf(ours - theirs) <= 1e-5F * (1 + fabsf(theirs)))) {
      fail_msg("element %zu is %g, and should be %g", i, ours, theirs);
    }
  }
}

xgr_status xgr_fixture_run(const xgr_program* program, xgr_instance* instance, const xgr_fixture_call* call,
                           xgr_error* error) {
  const xgr_method* method = NULL;
  XGR_TRY(xgr_program_find_method(program, call->method, &method, error));
  XGR_TRY(xgr_instance_run(instance, method, call->inputs, call->input_count, error));
  for (size_t i = 0; i < XGR_FIXTURE_PORTS; i++) {
    xgr_tensor got = {0};
    if (i < xgr_method_output_count(method)) {
      xgr_expect_ok(xgr_instance_output(instance, method, i, &got, error), error);
    }
    xgr_expect_tensor(&got, &call->outputs[i]);
  }
  return XGR_OK;
}

xgr_loaded xgr_load_fixture(const char* fixture, const xgr_program_options* options,
                            const xgr_instance_options* of_instance) {
  xgr_loaded model = {0};
  xgr_error error;
  model.call = xgr_fixture_read_call(fixture, 0, &model.region);
  xgr_expect_ok(xgr_fixture_load(fixture, options, &model.program, &error), &error);
  xgr_expect_ok(xgr_instance_create(model.program, of_instance, &model.instance, &error), &error);
  xgr_expect_ok(xgr_program_find_method(model.program, model.call.method, &model.method, &error), &error);
  return model;
}

void xgr_unload(xgr_loaded* model) {
  xgr_instance_destroy(model->instance);
  xgr_program_destroy(model->program);
  xgr_region_free(&model->region);
}

xgr_bytes xgr_saved_state(const xgr_instance* instance, xgr_region* region) {
  const size_t size = xgr_instance_saved_state_size(instance);
  uint8_t* data = xgr_region_allocate_tensor(region, size);
  xgr_error error;
  xgr_expect_ok(xgr_instance_save_state(instance, data, size, &error), &error);
  return (xgr_bytes){data, size};
}

static xgr_bytes compile(const char* schema_name, const char* extension, const char* json, xgr_region* region) {
  char folder[] = "/tmp/xgr-test-XXXXXX";
  assert_non_null(mkdtemp(folder));
  char source[sizeof folder + 16];
  char result[sizeof folder + 16];
  snprintf(source, sizeof source, "%s/model.json", folder);
  snprintf(result, sizeof result, "%s/model.%s", folder, extension);
  FILE* file = fopen(source, "w");
  assert_true(file != NULL && fputs(json, file) >= 0 && fclose(file) == 0);
  char schema[PATH_MAX];
  snprintf(schema, sizeof schema, XGR_FIXTURES_DIR "/../../schema/%s.fbs", schema_name);
  char* const words[] = {"flatc", "--binary", "-o", folder, schema, source, NULL};
  pid_t child = 0;
  int status = -1;
  if (posix_spawnp(&child, words[0], NULL, NULL, words, environ) == 0) {
    waitpid(child, &status, 0);
  }
  const xgr_bytes bytes = read_file(result, region);
  remove(source);
  remove(result);
  rmdir(folder);
  assert_int_equal(status, 0);
  return bytes;
}

xgr_bytes xgr_pte_from_json(const char* json, xgr_region* region) { return compile("program", "pte", json, region); }

xgr_bytes xgr_mlx_payload_from_json(const char* json, xgr_region* region) {
  const xgr_bytes graph = compile("mlx_graph", "bin", json, region);
  const struct {
    char magic[8];
    uint64_t end, data_size;
  } header = {{0, 0, 0, 0, 'M', 'L', 'X', '0'}, sizeof header + graph.size, 0};
  uint8_t* payload = xgr_region_allocate_tensor(region, header.end);
  memcpy((uint8_t*)memcpy(payload, &header, sizeof header) + sizeof header, graph.data, graph.size);
  return (xgr_bytes){payload, header.end};
}
