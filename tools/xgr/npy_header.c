#include "npy_header.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"

static const struct {
  const char* code;
  xgr_dtype dtype;
} types[] = {
    {"f2", XGR_FLOAT16}, {"f4", XGR_FLOAT32}, {"f8", XGR_FLOAT64},   {"b1", XGR_BOOL},        {"i1", XGR_INT8},
    {"i2", XGR_INT16},   {"i4", XGR_INT32},   {"i8", XGR_INT64},     {"u1", XGR_UINT8},       {"u2", XGR_UINT16},
    {"u4", XGR_UINT32},  {"u8", XGR_UINT64},  {"c8", XGR_COMPLEX64}, {"c16", XGR_COMPLEX128},
};
enum { TYPE_COUNT = sizeof types / sizeof types[0], WORD_ROOM = 32 };

static const char native_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>';

typedef struct header {
  char descr[WORD_ROOM];
  bool has_order, has_shape;
  bool is_fortran;
  bool is_structured;
} header;

static void skip_spaces(const char** at) { *at += strspn(*at, " \t\r\n"); }

static bool accept(const char** at, const char* token) {
  skip_spaces(at);
  const bool matches = strncmp(*at, token, strlen(token)) == 0;
  *at += matches ? strlen(token) : 0;
  return matches;
}

static bool comes_next(const char** at, char wanted) {
  skip_spaces(at);
  return **at == wanted;
}

static bool parse_string(const char** at, char out[WORD_ROOM]) {
  if (!accept(at, "'") && !accept(at, "\"")) {
    return false;
  }
  const char* end = strchr(*at, (*at)[-1]);
  if (end == NULL || end - *at >= WORD_ROOM) {
    return false;
  }
  snprintf(out, WORD_ROOM, "%.*s", (int)(end - *at), *at);
  *at = end + 1;
  return true;
}

static bool parse_shape(const char** at, array* out) {
  out->rank = 0;
  if (!accept(at, "(")) {
    return false;
  }
  while (!accept(at, ")")) {
    if (out->rank == ARRAY_MAX_RANK || !isdigit((unsigned char)**at)) {
      return false;
    }
    char* end = NULL;
    errno = 0;
    out->dims[out->rank++] = strtoll(*at, &end, 10);
    *at = *end == 'L' ? end + 1 : end; /* Python 2 marked its long integers. */
    if (errno != 0 || !(accept(at, ",") || comes_next(at, ')'))) {
      return false;
    }
  }
  return true;
}

static bool parse_entry(const char** at, header* found, array* out) {
  char key[WORD_ROOM];
  if (!parse_string(at, key) || !accept(at, ":")) {
    return false;
  }
  if (strcmp(key, "descr") == 0) {
    found->is_structured = comes_next(at, '[');
    return parse_string(at, found->descr);
  }
  if (strcmp(key, "fortran_order") == 0) {
    found->has_order = true;
    found->is_fortran = accept(at, "True");
    return found->is_fortran || accept(at, "False");
  }
  found->has_shape = true;
  return strcmp(key, "shape") == 0 && parse_shape(at, out);
}

static bool parse_dict(const char* at, header* found, array* out) {
  if (!accept(&at, "{")) {
    return false;
  }
  while (!accept(&at, "}")) {
    if (!parse_entry(&at, found, out) || !(accept(&at, ",") || comes_next(&at, '}'))) {
      return false;
    }
  }
  return found->descr[0] != '\0' && found->has_order && found->has_shape && comes_next(&at, '\0');
}

static xgr_dtype dtype_of(const char* descr) {
  const char* code = strchr("<>|=", descr[0]) != NULL ? descr + 1 : descr;
  for (size_t i = 0; i < TYPE_COUNT; i++) {
    if (strcmp(types[i].code, code) == 0) {
      return types[i].dtype;
    }
  }
  return XGR_DTYPE_NONE;
}

bool npy_header_parse(const char* path, const char* text, array* out, size_t* out_swap_size) {
  header found = {0};
  if (!parse_dict(text, &found, out)) {
    return FAIL("%s: %s", path,
                found.is_structured ? "it holds a structured array, not numbers" : "its .npy header is damaged");
  }
  out->dtype = dtype_of(found.descr);
  if (out->dtype == XGR_DTYPE_NONE) {
    return FAIL("%s: it has the NumPy type '%s', which no tensor has", path, found.descr);
  }
  for (size_t i = 0; i < out->rank; i++) {
    out->dim_order[i] = (uint8_t)(found.is_fortran ? out->rank - 1 - i : i);
  }
  const bool is_foreign = found.descr[0] == (native_order == '<' ? '>' : '<');
  const size_t parts = strchr(found.descr, 'c') != NULL ? 2 : 1;
  *out_swap_size = is_foreign ? xgr_dtype_size(out->dtype) / parts : 1;
  return array_measure(out) || FAIL("%s: its shape is too large", path);
}

bool npy_header_format(const xgr_tensor* tensor, char text[NPY_HEADER_ROOM]) {
  size_t type = 0;
  while (type < TYPE_COUNT && types[type].dtype != tensor->dtype) {
    type++;
  }
  if (type == TYPE_COUNT || tensor->rank > ARRAY_MAX_RANK) {
    return false;
  }
  int size = snprintf(text, NPY_HEADER_ROOM, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                      xgr_dtype_size(tensor->dtype) == 1 ? '|' : native_order, types[type].code);
  for (size_t i = 0; i < tensor->rank; i++) {
    size += snprintf(text + size, (size_t)(NPY_HEADER_ROOM - size), "%s%" PRId64, i > 0 ? ", " : "", tensor->dims[i]);
  }
  snprintf(text + size, (size_t)(NPY_HEADER_ROOM - size), "%s), }", tensor->rank == 1 ? "," : "");
  return true;
}
