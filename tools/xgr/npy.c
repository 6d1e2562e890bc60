#define _POSIX_C_SOURCE 200809L

#include "npy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "files.h"
#include "npy_header.h"
#include "report.h"

#define MAGIC "\x93NUMPY"
enum { MAGIC_SIZE = 6, VERSION_SIZE = 2, DATA_ALIGNMENT = 64, LONGEST_HEADER = 1 << 20 };

static bool read_exactly(FILE* file, const char* path, void* data, size_t size, const char* what) {
  const size_t got = fread(data, 1, size, file);
  if (ferror(file)) {
    return FAIL("%s: %s", path, strerror(errno));
  }
  return got == size || FAIL("%s: the file is cut short: it has %zu of the %zu bytes of its %s", path, got, size, what);
}

static bool read_header_size(FILE* file, const char* path, size_t* out_size) {
  uint8_t start[MAGIC_SIZE + VERSION_SIZE] = {0};
  const size_t got = fread(start, 1, sizeof start, file);
  if (ferror(file)) {
    return FAIL("%s: %s", path, strerror(errno));
  }
  if (got < sizeof start || memcmp(start, MAGIC, MAGIC_SIZE) != 0) {
    const bool is_zip = memcmp(start, "PK", 2) == 0;
    return FAIL("%s: not a .npy file%s", path, is_zip ? " but an archive; save the array with numpy.save" : "");
  }
  const uint8_t major = start[MAGIC_SIZE];
  if (major < 1 || major > 3) {
    return FAIL("%s: it has .npy format version %u, and xgr reads 1 to 3", path, major);
  }
  uint8_t size[4] = {0};
  if (!read_exactly(file, path, size, major == 1 ? 2 : 4, "header's length")) {
    return false;
  }
  *out_size = size[0] | (size_t)size[1] << 8 | (size_t)size[2] << 16 | (size_t)size[3] << 24;
  return *out_size <= LONGEST_HEADER || FAIL("%s: its .npy header claims %zu bytes", path, *out_size);
}

static bool read_header(FILE* file, const char* path, array* out, size_t* out_swap_size) {
  size_t size = 0;
  if (!read_header_size(file, path, &size)) {
    return false;
  }
  char* text = calloc(size + 1, 1);
  if (text == NULL) {
    return OUT_OF_MEMORY();
  }
  const bool ok = read_exactly(file, path, text, size, "header") && npy_header_parse(path, text, out, out_swap_size);
  free(text);
  return ok;
}

/* Catches a damaged shape before memory is taken for it. A pipe has no size to check. */
static bool has_room_for(FILE* file, const char* path, size_t size) {
  struct stat status;
  const off_t position = ftello(file);
  if (position < 0 || fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode)) {
    return true;
  }
  const uintmax_t left = (uintmax_t)(status.st_size - position);
  return left >= size || FAIL("%s: the file is cut short: it has %ju of the %zu bytes of its data", path, left, size);
}

static void reverse_units(uint8_t* data, size_t size, size_t unit) {
  for (size_t start = 0; unit > 1 && start < size; start += unit) {
    for (size_t low = start, high = start + unit - 1; low < high; low++, high--) {
      const uint8_t byte = data[low];
      data[low] = data[high];
      data[high] = byte;
    }
  }
}

bool npy_read(const char* path, array* out) {
  *out = (array){0};
  FILE* file = fopen(path, "rb");
  if (file == NULL) {
    return FAIL("%s: %s", path, strerror(errno));
  }
  size_t swap_size = 1;
  const bool ok = read_header(file, path, out, &swap_size) && has_room_for(file, path, out->size) &&
                  array_allocate(out) && read_exactly(file, path, out->data, out->size, "data");
  fclose(file);
  if (ok) {
    reverse_units(out->data, out->size, swap_size);
  }
  return ok;
}

typedef struct contents {
  char dict[NPY_HEADER_ROOM];
  const xgr_tensor* tensor;
} contents;

/* Writes format version 1, whose header ends in spaces and a newline so that the data is aligned. */
static bool write_contents(FILE* file, const void* context) {
  const contents* self = context;
  const int start = MAGIC_SIZE + VERSION_SIZE + 2;
  const int header_size = (start + (int)strlen(self->dict) + DATA_ALIGNMENT) / DATA_ALIGNMENT * DATA_ALIGNMENT - start;
  const size_t size = tensor_count(self->tensor) * xgr_dtype_size(self->tensor->dtype);
  fprintf(file, MAGIC "%c%c%c%c%-*s\n", 1, 0, header_size & 0xFF, header_size >> 8, header_size - 1, self->dict);
  if (size > 0) {
    fwrite(self->tensor->data, 1, size, file);
  }
  return true;
}

static bool write_tensor(const char* path, const xgr_tensor* tensor) {
  contents whole = {.tensor = tensor};
  return npy_header_format(tensor, whole.dict)
             ? replace_file(path, write_contents, &whole)
             : FAIL("%s: NumPy has no type for %s", path, xgr_dtype_name(tensor->dtype));
}

bool npy_write(const char* path, const xgr_tensor* tensor) {
  if (tensor->dtype != XGR_BFLOAT16) {
    return write_tensor(path, tensor);
  }
  array wide;
  bool ok = array_from_floats(tensor, XGR_FLOAT32, &wide);
  if (ok) {
    const xgr_tensor converted = array_tensor(&wide);
    ok = write_tensor(path, &converted);
  }
  array_free(&wide);
  return ok;
}
