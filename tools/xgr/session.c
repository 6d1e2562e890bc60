#include "session.h"

#include "progress.h"
#include "report.h"

static xgr_instance_options instance_options(const arguments* parsed) {
  return (xgr_instance_options){.struct_size = sizeof(xgr_instance_options),
                                .thread_count = parsed->thread_count,
                                .arena_limit = parsed->arena_limit};
}

bool create_instance(const xgr_program* program, const arguments* parsed, xgr_instance** out_instance) {
  const xgr_instance_options options = instance_options(parsed);
  xgr_error error;
  return succeeded(xgr_instance_create(program, &options, out_instance, &error), &error);
}

bool create_generator(const xgr_program* program, const arguments* parsed, xgr_generator** out_generator) {
  const xgr_instance_options of_instance = instance_options(parsed);
  const xgr_generator_options options = {.struct_size = sizeof options,
                                         .instance = &of_instance,
                                         .method = parsed->calls[0].method,
                                         .context_length = parsed->context_length};
  xgr_error error;
  return succeeded(xgr_generator_create(program, &options, out_generator, &error), &error);
}

bool session_open(const arguments* parsed, session* out) {
  *out = (session){.graphs.parsed = parsed};
  progress_line line;
  const xgr_progress progress = progress_line_start(&line, "Loading");
  const xgr_program_options program_options = {.struct_size = sizeof program_options,
                                               .data = parsed->data,
                                               .data_count = parsed->data_count,
                                               .options = parsed->options,
                                               .option_count = parsed->option_count,
                                               .snapshots = graph_printer_observer(&out->graphs),
                                               .progress = parsed->graph == NULL ? progress : (xgr_progress){0}};
  xgr_error error;
  const double start = now_in_seconds();
  const xgr_status status = xgr_program_load_file(parsed->model, &program_options, &out->program, &error);
  progress_line_erase(&line);
  const bool ok = succeeded(status, &error) && create_instance(out->program, parsed, &out->instance);
  out->load_seconds = now_in_seconds() - start;
  return ok;
}

void session_close(session* opened) {
  xgr_instance_destroy(opened->instance);
  xgr_program_destroy(opened->program);
}

bool session_find_method(const session* opened, const char* name, const xgr_method** out_method) {
  if (name == NULL && xgr_program_method_count(opened->program) == 1) {
    *out_method = xgr_program_method(opened->program, 0);
    return true;
  }
  xgr_error error;
  return succeeded(xgr_program_find_method(opened->program, name != NULL ? name : "forward", out_method, &error),
                   &error);
}

xgr_port_info input_info(const xgr_method* method, size_t index) {
  xgr_port_info info = {.struct_size = sizeof info};
  (void)xgr_method_input_info(method, index, &info, NULL);
  return info;
}

xgr_port_info output_info(const xgr_method* method, size_t index) {
  xgr_port_info info = {.struct_size = sizeof info};
  (void)xgr_method_output_info(method, index, &info, NULL);
  return info;
}
