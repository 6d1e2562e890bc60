/* Runs a model with one float32 output on one thread of ONNX Runtime, where its Python package cannot be used:
 *
 *   onnxruntime_runner LIBRARY run MODEL.onnx CALL [--then CALL]...
 *
 * The calls are those of xgr's command line. The wheel has no header, so the functions are taken from the C API's table
 * by their places, which never change. What ONNX Runtime allocates is left to the end of the process. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "xgr/arguments.h"
#include "xgr/npy.h"
#include "xgr/report.h"

enum {
  GET_ERROR_MESSAGE = 2,
  CREATE_ENV = 3,
  DISABLE_TELEMETRY_EVENTS = 6,
  CREATE_SESSION = 7,
  RUN = 9,
  CREATE_SESSION_OPTIONS = 10,
  SET_INTRA_OP_NUM_THREADS = 24,
  SESSION_GET_INPUT_NAME = 36,
  SESSION_GET_OUTPUT_NAME = 37,
  CREATE_TENSOR_WITH_DATA = 49,
  GET_TENSOR_MUTABLE_DATA = 51,
  GET_DIMENSIONS_COUNT = 61,
  GET_DIMENSIONS = 62,
  GET_TENSOR_TYPE_AND_SHAPE = 65,
  CREATE_CPU_MEMORY_INFO = 69,
  GET_DEFAULT_ALLOCATOR = 78
};

enum { API_VERSION = 16, LOG_ERRORS = 3, ONNX_FLOAT32 = 1, ONNX_INT64 = 7, MOST_INPUTS = 16 };

typedef void function(void);
typedef struct api_base {
  function* const* (*get_api)(uint32_t version);
} api_base;

static function* const* api;

static _Noreturn void give_up(const char* message) {
  report("%s", message);
  exit(EXIT_REFUSED);
}

static void check(void* status) {
  if (status != NULL) {
    give_up(((const char* (*)(void*))api[GET_ERROR_MESSAGE])(status));
  }
}

/* `types` are the function's parameters, in parentheses. */
#define CALL(place, types, ...) check(((void*(*)types)api[place])(__VA_ARGS__)) /* NOLINT(*-macro-parentheses) */

static void* open_session(const char* library, const char* model) {
  void* loaded = dlopen(library, RTLD_NOW);
  void* symbol = loaded != NULL ? dlsym(loaded, "OrtGetApiBase") : NULL;
  if (symbol == NULL) {
    give_up(dlerror());
  }
  const api_base* (*get_base)(void) = NULL;
  memcpy(&get_base, &symbol, sizeof symbol);
  api = get_base()->get_api(API_VERSION);
  void* environment = NULL;
  void* options = NULL;
  void* session = NULL;
  CALL(CREATE_ENV, (int, const char*, void**), LOG_ERRORS, "runner", &environment);
  CALL(DISABLE_TELEMETRY_EVENTS, (void*), environment);
  CALL(CREATE_SESSION_OPTIONS, (void**), &options);
  CALL(SET_INTRA_OP_NUM_THREADS, (void*, int), options, 1);
  CALL(CREATE_SESSION, (void*, const char*, void*, void**), environment, model, options, &session);
  return session;
}

static char* name_of(void* session, int getter, size_t index) {
  void* allocator = NULL;
  char* name = NULL;
  CALL(GET_DEFAULT_ALLOCATOR, (void**), &allocator);
  CALL(getter, (void*, size_t, void*, char**), session, index, allocator, &name);
  return name;
}

static void* read_input(const char* path, array* storage) {
  if (!npy_read(path, storage) || (storage->dtype != XGR_FLOAT32 && storage->dtype != XGR_INT64)) {
    give_up("an input must be a .npy file of float32 or int64");
  }
  void* memory = NULL;
  void* value = NULL;
  CALL(CREATE_CPU_MEMORY_INFO, (int, int, void**), 0, 0, &memory);
  CALL(CREATE_TENSOR_WITH_DATA, (void*, void*, size_t, const int64_t*, size_t, int, void**), memory, storage->data,
       storage->size, storage->dims, storage->rank, storage->dtype == XGR_FLOAT32 ? ONNX_FLOAT32 : ONNX_INT64, &value);
  return value;
}

static void write_output(void* value, const char* folder) {
  array output = {.dtype = XGR_FLOAT32};
  void* shape = NULL;
  CALL(GET_TENSOR_TYPE_AND_SHAPE, (void*, void**), value, &shape);
  CALL(GET_DIMENSIONS_COUNT, (void*, size_t*), shape, &output.rank);
  CALL(GET_DIMENSIONS, (void*, int64_t*, size_t), shape, output.dims, ARRAY_MAX_RANK);
  CALL(GET_TENSOR_MUTABLE_DATA, (void*, void**), value, &output.data);
  for (size_t i = 0; i < output.rank && i < ARRAY_MAX_RANK; i++) {
    output.dim_order[i] = (uint8_t)i;
  }
  char path[4096];
  if (output.rank > ARRAY_MAX_RANK || !array_measure(&output) || mkdir(folder, S_IRWXU) != 0 ||
      snprintf(path, sizeof path, "%s/output_0.npy", folder) >= (int)sizeof path) {
    give_up("cannot make a new folder for the output");
  }
  const xgr_tensor tensor = array_tensor(&output);
  if (!npy_write(path, &tensor)) {
    exit(EXIT_REFUSED);
  }
}

static void make_call(void* session, const call_arguments* call) {
  if (call->input_count > MOST_INPUTS || call->output_dir == NULL) {
    give_up("a call needs --output-dir, and has at most 16 inputs");
  }
  array storage[MOST_INPUTS] = {0};
  char* names[MOST_INPUTS] = {0};
  void* inputs[MOST_INPUTS] = {0};
  for (size_t i = 0; i < call->input_count; i++) {
    names[i] = name_of(session, SESSION_GET_INPUT_NAME, i);
    inputs[i] = read_input(call->inputs[i], &storage[i]);
  }
  char* output_name = name_of(session, SESSION_GET_OUTPUT_NAME, 0);
  void* output = NULL;
  CALL(RUN, (void*, void*, char**, void**, size_t, char**, size_t, void**), session, NULL, names, inputs,
       call->input_count, &output_name, 1, &output);
  write_output(output, call->output_dir);
  for (size_t i = 0; i < call->input_count; i++) {
    array_free(&storage[i]);
  }
}

int main(int argc, char** argv) {
  if (argc < 3 || strcmp(argv[2], "run") != 0) {
    report("usage: onnxruntime_runner LIBRARY run MODEL.onnx CALL [--then CALL]...");
    return EXIT_USAGE;
  }
  arguments parsed = {0};
  const int status = arguments_parse("run", FLAG_THREADS | FLAGS_OF_A_CALL | FLAG_THEN, argv + 3, argc - 3, &parsed);
  void* session = status == EXIT_SUCCESS ? open_session(argv[1], parsed.model) : NULL;
  for (size_t i = 0; session != NULL && i < parsed.call_count; i++) {
    make_call(session, &parsed.calls[i]);
  }
  arguments_free(&parsed);
  return status;
}
