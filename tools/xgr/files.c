#define _POSIX_C_SOURCE 200809L

#include "files.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "report.h"
#include "system.h"

bool replace_file(const char* path, file_filler* fill, const void* context) {
  char temporary[LONGEST_PATH];
  if (snprintf(temporary, sizeof temporary, "%s.%jd.part", path, (intmax_t)getpid()) >= (int)sizeof temporary) {
    return FAIL("%s: %s", path, strerror(ENAMETOOLONG));
  }
  FILE* file = fopen(temporary, "wb");
  if (file == NULL) {
    return FAIL("cannot write %s: %s", path, strerror(errno));
  }
  const bool is_filled = fill(file, context);
  const bool is_written = !ferror(file);
  if (fclose(file) == 0 && is_filled && is_written && move_over(temporary, path)) {
    return true;
  }
  if (is_filled) {
    report("cannot write %s: %s", path, strerror(errno));
  }
  remove(temporary);
  return false;
}
