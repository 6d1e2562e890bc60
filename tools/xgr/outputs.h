/* What becomes of the outputs of a method's last run. */
#ifndef XGR_TOOL_OUTPUTS_H
#define XGR_TOOL_OUTPUTS_H

#include "xgr/program.h"

/* Writes FOLDER/output_<position>.npy for each that is not None, creating the folder and its parents. */
bool outputs_write(const xgr_instance* instance, const xgr_method* method, const char* folder);

/* Prints a line for each. */
bool outputs_summarize(const xgr_instance* instance, const xgr_method* method);

#endif
