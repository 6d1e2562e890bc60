#define _POSIX_C_SOURCE 200809L

#include "progress.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "session.h"

static const double quiet_seconds = 0.5;
static const double seconds_between = 0.1;

void progress_line_erase(progress_line* line) {
  if (line->is_shown) {
    fprintf(stderr, "\r%*s\r", (int)(strlen(line->label) + strlen(" 100%")), "");
    line->is_shown = false;
  }
}

static void draw(void* context, double fraction) {
  progress_line* line = context;
  if (fraction >= 1) {
    progress_line_erase(line);
  } else if (now_in_seconds() >= line->next_time) {
    fprintf(stderr, "\r%s %3d%%", line->label, (int)(100 * fraction));
    line->next_time = now_in_seconds() + seconds_between;
    line->is_shown = true;
  }
}

xgr_progress progress_line_start(progress_line* line, const char* label) {
  *line = (progress_line){label, now_in_seconds() + quiet_seconds, false};
  return isatty(STDERR_FILENO) ? (xgr_progress){line, draw} : (xgr_progress){0};
}
