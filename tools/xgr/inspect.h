/* xgr inspect: what its forms, text, JSON and HTML, share. */
#ifndef XGR_TOOL_INSPECT_H
#define XGR_TOOL_INSPECT_H

#include "session.h"
#include "xgr/inspect.h"

typedef struct method_report {
  const xgr_method* method;
  bool has_memory;        /* False if the method refuses inputs that are all at their upper bounds. */
  xgr_memory_info memory; /* At those bounds. */
  xgr_error refusal;
} method_report;

/* These take an index that is within range, so they cannot fail. */
xgr_step_info step_info(const xgr_method* method, size_t index);
xgr_delegate_info delegate_info(const xgr_method* method, size_t index);

const char* runner_name(xgr_runner runner);
const char* port_kind_name(xgr_port_kind kind);
const char* delegate_path_name(const xgr_delegate_info* delegate);

/* The lines of an MLX payload, or no text. Free it with free. NULL if memory runs out. */
char* delegate_listing(const xgr_method* method, size_t index);

/* `lists_all`: more than a summary. It may measure the method again. */
bool print_method_text(xgr_instance* instance, const method_report* found, bool lists_all);
void print_method_json(const method_report* found);

/* `only` may be NULL, for every method. */
bool write_html(const session* opened, const arguments* parsed, const xgr_method* only);

#endif
