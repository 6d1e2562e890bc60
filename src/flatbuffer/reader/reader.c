#include "flatbuffer/reader/reader.h"

#include <string.h>

#include "core/floats.h"
#include "core/numbers.h"

enum { VTABLE_HEADER = 4, MAGIC_SIZE = 4 };

bool xgr_bytes_have_magic(xgr_bytes bytes, size_t offset, const char* magic) {
  return xgr_range_fits(offset, MAGIC_SIZE, bytes.size) && memcmp(bytes.data + offset, magic, MAGIC_SIZE) == 0;
}

uint64_t xgr_bytes_uint(xgr_bytes bytes, size_t offset, size_t size) {
  uint64_t value = 0;
  for (size_t i = xgr_range_fits(offset, size, bytes.size) ? size : 0; i-- > 0;) {
    value = value << 8 | bytes.data[offset + i];
  }
  return value;
}

static bool require(xgr_fb_reader* reader, bool condition, size_t position) {
  if (!condition && !reader->damaged) {
    reader->damaged = true;
    reader->damaged_at = position;
  }
  return condition;
}

static bool within(xgr_fb_reader* reader, uint64_t position, uint64_t size) {
  return require(reader, xgr_range_fits(position, size, reader->bytes.size), (size_t)position);
}

static uint64_t read_uint(xgr_fb_reader* reader, size_t position, size_t size) {
  return within(reader, position, size) ? xgr_bytes_uint(reader->bytes, position, size) : 0;
}

static int64_t extend_sign(uint64_t bits, size_t size) {
  const uint64_t sign = UINT64_C(1) << (8 * size - 1);
  return (int64_t)((bits ^ sign) - sign);
}

static double as_real(uint64_t bits, size_t size) {
  double wide = 0;
  memcpy(&wide, &bits, sizeof wide);
  return size == sizeof wide ? wide : xgr_float_from_bits((uint32_t)bits);
}

static uint64_t follow(xgr_fb_reader* reader, size_t reference) {
  return reference + read_uint(reader, reference, XGR_FB_REFERENCE);
}

static xgr_fb_table table_behind(xgr_fb_reader* reader, size_t reference) {
  const xgr_fb_table absent = {.reader = reader};
  const uint64_t position = follow(reader, reference);
  if (!within(reader, position, sizeof(int32_t))) {
    return absent;
  }
  const uint64_t vtable = position - (uint64_t)extend_sign(read_uint(reader, (size_t)position, 4), 4);
  const uint64_t size = within(reader, vtable, VTABLE_HEADER) ? read_uint(reader, (size_t)vtable, 2) : 0;
  if (!require(reader, size >= VTABLE_HEADER, (size_t)position) || !within(reader, vtable, size)) {
    return absent;
  }
  return (xgr_fb_table){reader, true, (size_t)position, (size_t)vtable, (uint32_t)(size - VTABLE_HEADER) / 2};
}

xgr_fb_table xgr_fb_root(xgr_fb_reader* reader, xgr_bytes bytes) {
  *reader = (xgr_fb_reader){.bytes = bytes};
  return table_behind(reader, 0);
}

xgr_status xgr_fb_check(const xgr_fb_reader* reader, const char* what, xgr_error* error) {
  if (reader->damaged) {
    return xgr_fail(error, XGR_INVALID_MODEL, "%s is damaged or cut short: a table refers to byte %zu of %zu", what,
                    reader->damaged_at, reader->bytes.size);
  }
  return XGR_OK;
}

/* 0 if the field is absent. */
static size_t field_position(xgr_fb_table table, uint32_t field) {
  if (field >= table.field_count) {
    return 0;
  }
  const size_t offset = (size_t)read_uint(table.reader, table.vtable + VTABLE_HEADER + 2 * (size_t)field, 2);
  return offset != 0 ? table.position + offset : 0;
}

bool xgr_fb_has(xgr_fb_table table, uint32_t field) { return field_position(table, field) != 0; }

int32_t xgr_fb_unknown_field(xgr_fb_table table, uint32_t known_count) {
  for (uint32_t field = known_count; field < table.field_count; field++) {
    if (xgr_fb_has(table, field)) {
      return (int32_t)field;
    }
  }
  return -1;
}

uint64_t xgr_fb_uint(xgr_fb_table table, uint32_t field, size_t size) {
  const size_t position = field_position(table, field);
  return position != 0 ? read_uint(table.reader, position, size) : 0;
}

int64_t xgr_fb_int(xgr_fb_table table, uint32_t field, size_t size) {
  return extend_sign(xgr_fb_uint(table, field, size), size);
}

double xgr_fb_real(xgr_fb_table table, uint32_t field, size_t size) {
  return as_real(xgr_fb_uint(table, field, size), size);
}

xgr_fb_table xgr_fb_table_field(xgr_fb_table table, uint32_t field) {
  const size_t position = field_position(table, field);
  return position != 0 ? table_behind(table.reader, position) : (xgr_fb_table){.reader = table.reader};
}

/* A reference of 0 is an absent field. */
static xgr_fb_vector vector_behind(xgr_fb_reader* reader, size_t reference, uint32_t element_size) {
  xgr_fb_vector vector = {.reader = reader, .element_size = element_size};
  const uint64_t header = reference != 0 ? follow(reader, reference) : 0;
  if (reference != 0 && within(reader, header, sizeof vector.count)) {
    const uint64_t count = read_uint(reader, (size_t)header, sizeof vector.count);
    if (within(reader, header + sizeof vector.count, count * element_size)) {
      vector.position = (size_t)header + sizeof vector.count;
      vector.count = (uint32_t)count;
    }
  }
  return vector;
}

xgr_fb_vector xgr_fb_vector_field(xgr_fb_table table, uint32_t field, uint32_t element_size) {
  return vector_behind(table.reader, field_position(table, field), element_size);
}

xgr_bytes xgr_fb_vector_bytes(xgr_fb_vector vector) {
  return vector.count > 0
             ? (xgr_bytes){vector.reader->bytes.data + vector.position, (size_t)vector.count * vector.element_size}
             : (xgr_bytes){0};
}

static xgr_fb_string string_behind(xgr_fb_reader* reader, size_t reference) {
  const xgr_bytes bytes = xgr_fb_vector_bytes(vector_behind(reader, reference, 1));
  return (xgr_fb_string){bytes.size > 0 ? (const char*)bytes.data : "", bytes.size};
}

xgr_fb_string xgr_fb_string_field(xgr_fb_table table, uint32_t field) {
  return string_behind(table.reader, field_position(table, field));
}

xgr_fb_string xgr_fb_string_at(xgr_fb_vector vector, size_t index) {
  const bool is_there = require(vector.reader, index < vector.count, vector.position);
  return string_behind(vector.reader, is_there ? vector.position + index * XGR_FB_REFERENCE : 0);
}

bool xgr_fb_string_is(xgr_fb_string string, const char* text) {
  return string.size == strlen(text) && memcmp(string.text, text, string.size) == 0;
}

uint64_t xgr_fb_uint_at(xgr_fb_vector vector, size_t index) {
  return require(vector.reader, index < vector.count, vector.position)
             ? read_uint(vector.reader, vector.position + index * vector.element_size, vector.element_size)
             : 0;
}

int64_t xgr_fb_int_at(xgr_fb_vector vector, size_t index) {
  return extend_sign(xgr_fb_uint_at(vector, index), vector.element_size);
}

double xgr_fb_real_at(xgr_fb_vector vector, size_t index) {
  return as_real(xgr_fb_uint_at(vector, index), vector.element_size);
}

xgr_fb_table xgr_fb_table_at(xgr_fb_vector vector, size_t index) {
  return require(vector.reader, index < vector.count, vector.position)
             ? table_behind(vector.reader, vector.position + index * XGR_FB_REFERENCE)
             : (xgr_fb_table){.reader = vector.reader};
}
