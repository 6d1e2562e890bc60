/* xgr inspect: shows what xgr made of each method. */

#include "inspect.h"

#include <stdlib.h>
#include <string.h>

#include "inputs.h"
#include "report.h"

xgr_step_info step_info(const xgr_method* method, size_t index) {
  xgr_step_info info = {.struct_size = sizeof info};
  (void)xgr_method_step_info(method, index, &info, NULL);
  return info;
}

xgr_delegate_info delegate_info(const xgr_method* method, size_t index) {
  xgr_delegate_info info = {.struct_size = sizeof info};
  (void)xgr_method_delegate_info(method, index, &info, NULL);
  return info;
}

const char* runner_name(xgr_runner runner) {
  static const char* const names[] = {[XGR_RUNNER_IN_TREE] = "in_tree",
                                      [XGR_RUNNER_XNNPACK] = "xnnpack",
                                      [XGR_RUNNER_DELEGATE] = "delegate",
                                      [XGR_RUNNER_USER] = "user"};
  return names[runner];
}

const char* port_kind_name(xgr_port_kind kind) {
  static const char* const names[] = {[XGR_PORT_TENSOR] = "tensor",
                                      [XGR_PORT_NONE] = "none",
                                      [XGR_PORT_SCALAR] = "scalar",
                                      [XGR_PORT_STRING] = "string"};
  return names[kind];
}

const char* delegate_path_name(const xgr_delegate_info* delegate) {
  return delegate->uses_graph_runtime                   ? "graph_runtime"
         : strcmp(delegate->backend, "MLXBackend") == 0 ? "mlx"
                                                        : "legacy";
}

typedef struct listing {
  char* text; /* NULL once memory has run out. */
  size_t size, capacity;
} listing;

static void write_to_listing(void* context, const char* text, size_t size) {
  listing* self = context;
  if (self->text != NULL && self->size + size >= self->capacity) {
    self->capacity = 2 * (self->size + size);
    char* larger = realloc(self->text, self->capacity);
    if (larger == NULL) {
      free(self->text);
    }
    self->text = larger;
  }
  if (self->text != NULL) {
    memcpy(self->text + self->size, text, size);
    self->text[self->size += size] = '\0';
  }
}

char* delegate_listing(const xgr_method* method, size_t index) {
  listing written = {.text = calloc(1, 1), .capacity = 1};
  xgr_error error;
  (void)succeeded(xgr_method_print_delegate(method, index, (xgr_writer){&written, write_to_listing}, &error), &error);
  return written.text;
}

static bool examine(const session* opened, const xgr_method* method, method_report* out) {
  *out = (method_report){.method = method, .memory.struct_size = sizeof out->memory};
  input_set inputs;
  const bool ok = inputs_at_bounds(out->method, &inputs);
  out->has_memory = ok && xgr_instance_measure(opened->instance, out->method, inputs.tensors, inputs.count,
                                               &out->memory, &out->refusal) == XGR_OK;
  inputs_free(&inputs);
  return ok;
}

/* One of an export's constant_methods. */
static bool is_constant(const xgr_method* method) {
  return xgr_method_input_count(method) == 0 && xgr_method_step_count(method) == 0;
}

static void print_constant_methods(const xgr_program* program) {
  enum { MOST_NAMED = 4 };
  size_t count = 0;
  for (size_t i = 0; i < xgr_program_method_count(program); i++) {
    const xgr_method* method = xgr_program_method(program, i);
    if (is_constant(method) && count++ < MOST_NAMED) {
      fputs(count > 1 ? ", " : "constant methods: ", stdout);
      print_string(xgr_method_name(method));
    }
  }
  if (count > MOST_NAMED) {
    printf(" and %zu more", count - MOST_NAMED);
  }
  fputs(count > 0 ? "\n" : "", stdout);
}

static bool print_as_text(const session* opened, const xgr_method* only, bool lists_all) {
  for (size_t i = 0; i < (only != NULL ? 1 : xgr_program_method_count(opened->program)); i++) {
    const xgr_method* method = only != NULL ? only : xgr_program_method(opened->program, i);
    method_report found;
    if ((lists_all || only != NULL || !is_constant(method)) &&
        !(examine(opened, method, &found) && print_method_text(opened->instance, &found, lists_all))) {
      return false;
    }
  }
  if (!lists_all && only == NULL) {
    print_constant_methods(opened->program);
  }
  fputs(lists_all ? "" : "This is a summary. --all lists every partition, and why it ends where it does.\n", stdout);
  return true;
}

static bool print_as_json(const session* opened, const xgr_method* only) {
  fputs("{\"methods\": [\n", stdout);
  for (size_t i = 0; i < (only != NULL ? 1 : xgr_program_method_count(opened->program)); i++) {
    method_report found;
    if (!examine(opened, only != NULL ? only : xgr_program_method(opened->program, i), &found)) {
      return false;
    }
    fputs(i > 0 ? ",\n" : "", stdout);
    print_method_json(&found);
  }
  fputs("\n]}\n", stdout);
  return true;
}

bool inspect_command(const session* opened, const arguments* parsed) {
  const xgr_method* only = NULL;
  const call_arguments* call = &parsed->calls[0];
  if ((call->method != NULL || call->input_count > 0) && !session_find_method(opened, call->method, &only)) {
    return false;
  }
  if (parsed->html != NULL) {
    return write_html(opened, parsed, only);
  }
  if (parsed->graph != NULL) {
    return graph_printer_finish(&opened->graphs);
  }
  return parsed->json ? print_as_json(opened, only) : print_as_text(opened, only, parsed->all);
}
