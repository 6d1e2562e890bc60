/* The times of one call's steps, over repeated runs. */
#ifndef XGR_TOOL_PROFILE_H
#define XGR_TOOL_PROFILE_H

#include "inputs.h"
#include "recorder.h"

/* Set the first three, and zero the rest. */
typedef struct profile {
  xgr_instance* instance;
  const xgr_method* method;
  input_set inputs;
  recorder recorded;
  size_t runs;
  double best_run;
} profile;

/* Repeats the call for `duration` seconds, and at least three times. */
bool profile_record(profile* self, double duration);

/* Ends the observation, and frees the inputs too. */
void profile_free(profile* self);

#endif
