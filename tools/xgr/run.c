/* xgr run: makes calls in order on one instance. */
#include "inputs.h"
#include "outputs.h"
#include "report.h"
#include "session.h"

/* Inputs are read only now, so that they can be the outputs of an earlier call. */
static bool make_call(const session* opened, const call_arguments* call) {
  const xgr_method* method = NULL;
  input_set inputs = {0};
  xgr_error error;
  const bool ok = session_find_method(opened, call->method, &method) && inputs_read(method, call, &inputs) &&
                  succeeded(xgr_instance_run(opened->instance, method, inputs.tensors, inputs.count, &error), &error) &&
                  (call->output_dir != NULL ? outputs_write(opened->instance, method, call->output_dir)
                                            : outputs_summarize(opened->instance, method));
  inputs_free(&inputs);
  return ok;
}

bool run_command(const session* opened, const arguments* parsed) {
  for (size_t i = 0; i < parsed->call_count; i++) {
    if (!make_call(opened, &parsed->calls[i])) {
      return false;
    }
  }
  return true;
}
