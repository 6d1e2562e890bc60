/* A line on standard error that shows how far a long task is, if that is a terminal. */
#ifndef XGR_TOOL_PROGRESS_H
#define XGR_TOOL_PROGRESS_H

#include "xgr/program.h"

typedef struct progress_line {
  const char* label;
  double next_time; /* Of drawing it. */
  bool is_shown;
} progress_line;

xgr_progress progress_line_start(progress_line* line, const char* label);

/* Needed only if the task fails: its end does this too. */
void progress_line_erase(progress_line* line);

#endif
