/* Writes a file so that no reader ever sees half of it. */
#ifndef XGR_TOOL_FILES_H
#define XGR_TOOL_FILES_H

#include <stdbool.h>
#include <stdio.h>

/* Returns false once it has reported a failure of its own. It need not check its writes. */
typedef bool file_filler(FILE* file, const void* context);

/* Fills a temporary file and renames it to `path`. A failure leaves nothing behind. */
bool replace_file(const char* path, file_filler* fill, const void* context);

#endif
