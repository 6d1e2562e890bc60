/* A FlatBuffers reader that checks every access against the buffer, and needs no alignment.
 *
 * The first bad access marks the reader as damaged. It and all later ones still return safely, with defaults, empty
 * vectors and absent tables, so a decoder reads freely and calls xgr_fb_check before it acts on what it read. */
#ifndef XGR_FLATBUFFER_READER_READER_H
#define XGR_FLATBUFFER_READER_READER_H

#include "core/allocator.h"

typedef struct xgr_fb_reader {
  xgr_bytes bytes;
  bool damaged;
  size_t damaged_at;
} xgr_fb_reader;

/* An absent table has no fields, so reading from it gives defaults. */
typedef struct xgr_fb_table {
  xgr_fb_reader* reader;
  bool present;
  size_t position;
  size_t vtable;
  uint32_t field_count;
} xgr_fb_table;

typedef struct xgr_fb_vector {
  xgr_fb_reader* reader;
  size_t position; /* Of element 0. */
  uint32_t count;
  uint32_t element_size;
} xgr_fb_vector;

/* Not NUL-terminated, and never NULL. Print it with "%.*s", XGR_FB_TEXT(string). */
typedef struct xgr_fb_string {
  const char* text;
  size_t size;
} xgr_fb_string;

#define XGR_FB_TEXT(string) (int)((string).size < 200 ? (string).size : 200), (string).text

/* Starts `reader` on `bytes`. The reader must not move while its tables are in use. */
xgr_fb_table xgr_fb_root(xgr_fb_reader* reader, xgr_bytes bytes);

/* Fails with XGR_INVALID_MODEL, naming `what`, if any access so far was bad. */
xgr_status xgr_fb_check(const xgr_fb_reader* reader, const char* what, xgr_error* error);

/* Whether the four bytes at `offset` are `magic`. */
bool xgr_bytes_have_magic(xgr_bytes bytes, size_t offset, const char* magic);

/* The little-endian number of `size` bytes at `offset`, or 0 if it lies outside. For the headers around flatbuffers. */
uint64_t xgr_bytes_uint(xgr_bytes bytes, size_t offset, size_t size);

bool xgr_fb_has(xgr_fb_table table, uint32_t field);

/* The first field from `known_count` on that the table has, or -1: one that a later schema added. */
int32_t xgr_fb_unknown_field(xgr_fb_table table, uint32_t known_count);

/* Integers of 1, 2, 4 or 8 bytes, and reals of 4 or 8. An absent field is 0. */
uint64_t xgr_fb_uint(xgr_fb_table table, uint32_t field, size_t size);
int64_t xgr_fb_int(xgr_fb_table table, uint32_t field, size_t size);
double xgr_fb_real(xgr_fb_table table, uint32_t field, size_t size);

static inline uint8_t xgr_fb_u8(xgr_fb_table table, uint32_t field) { return (uint8_t)xgr_fb_uint(table, field, 1); }
static inline uint32_t xgr_fb_u32(xgr_fb_table table, uint32_t field) { return (uint32_t)xgr_fb_uint(table, field, 4); }
static inline int32_t xgr_fb_i32(xgr_fb_table table, uint32_t field) { return (int32_t)xgr_fb_int(table, field, 4); }
static inline uint64_t xgr_fb_u64(xgr_fb_table table, uint32_t field) { return xgr_fb_uint(table, field, 8); }
static inline float xgr_fb_f32(xgr_fb_table table, uint32_t field) { return (float)xgr_fb_real(table, field, 4); }

xgr_fb_table xgr_fb_table_field(xgr_fb_table table, uint32_t field);
xgr_fb_string xgr_fb_string_field(xgr_fb_table table, uint32_t field);
bool xgr_fb_string_is(xgr_fb_string string, const char* text);

/* A vector of tables or strings has elements of XGR_FB_REFERENCE bytes. An absent vector is empty. */
#define XGR_FB_REFERENCE 4
xgr_fb_vector xgr_fb_vector_field(xgr_fb_table table, uint32_t field, uint32_t element_size);

/* An index past the end is a bad access. */
uint64_t xgr_fb_uint_at(xgr_fb_vector vector, size_t index);
int64_t xgr_fb_int_at(xgr_fb_vector vector, size_t index);
double xgr_fb_real_at(xgr_fb_vector vector, size_t index);
xgr_fb_table xgr_fb_table_at(xgr_fb_vector vector, size_t index);
xgr_fb_string xgr_fb_string_at(xgr_fb_vector vector, size_t index);

/* All the elements, where they lie. They may be unaligned. */
xgr_bytes xgr_fb_vector_bytes(xgr_fb_vector vector);

#endif
