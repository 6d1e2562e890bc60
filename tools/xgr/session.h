/* A loaded program with one instance: what every subcommand works on. */
#ifndef XGR_TOOL_SESSION_H
#define XGR_TOOL_SESSION_H

#include "graphs.h"
#include "system.h"

typedef struct session {
  xgr_program* program;
  xgr_instance* instance;
  graph_printer graphs;
  double load_seconds; /* To load the program and create the instance. */
} session;

/* Close it even on failure. */
bool session_open(const arguments* parsed, session* out);
void session_close(session* opened);

bool create_instance(const xgr_program* program, const arguments* parsed, xgr_instance** out_instance);
bool create_generator(const xgr_program* program, const arguments* parsed, xgr_generator** out_generator);

/* A `name` of NULL means the program's only method, or else "forward". */
bool session_find_method(const session* opened, const char* name, const xgr_method** out_method);

/* These take an index that is within range, so they cannot fail. */
xgr_port_info input_info(const xgr_method* method, size_t index);
xgr_port_info output_info(const xgr_method* method, size_t index);

/* The subcommands. */
bool run_command(const session* opened, const arguments* parsed);
bool generate_command(const session* opened, const arguments* parsed);
bool bench_command(const session* opened, const arguments* parsed);
bool bench_tokens_command(const session* opened, const arguments* parsed);
bool profile_command(const session* opened, const arguments* parsed);
bool inspect_command(const session* opened, const arguments* parsed);

#endif
