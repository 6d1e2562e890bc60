/* Storage formats: how a constant's rows hold real numbers in a few bits each. A format only has to give a stretch of a
 * row in one common form. Plain kernels and the packing of tuned ones are written over that form. */
#ifndef XGR_CORE_STORAGE_STORAGE_H
#define XGR_CORE_STORAGE_STORAGE_H

#include "core/bytes.h"
#include "core/dtype.h"
#include "xgr/graph.h"

enum { XGR_STRETCH = 256 };
enum { XGR_SCALES, XGR_ZEROS, XGR_OFFSETS, XGR_TABLE_COUNT };

/* number = (level - zero_point - zero) * scale + offset, where the last three have a table with an entry for each
 * group. A table that is absent changes nothing. */
typedef struct xgr_stretch_form {
  uint32_t bits;  /* Of a level: 2 to 8. */
  uint32_t group; /* It divides XGR_STRETCH. */
  float zero_point;
  xgr_dtype entries[XGR_TABLE_COUNT]; /* int8 or a float type that holds them exactly; XGR_DTYPE_NONE if absent. */
  bool has_factor[XGR_TABLE_COUNT];   /* Each stretch has one number that multiplies all its entries. */
} xgr_stretch_form;

/* XGR_STRETCH numbers of a row, or the rest of it. */
typedef struct xgr_stretch {
  uint8_t levels[XGR_STRETCH + sizeof(uint64_t)]; /* A stream of bits, the lowest first. */
  float entries[XGR_TABLE_COUNT][XGR_STRETCH];
  float factors[XGR_TABLE_COUNT];
} xgr_stretch;

typedef struct xgr_storage xgr_storage;

typedef struct xgr_stored_row {
  const uint8_t* data; /* It needs no alignment. */
  size_t index, columns;
} xgr_stored_row;

typedef struct xgr_storage_format {
  const char* name;
  size_t (*row_size)(const xgr_storage* storage, size_t columns);

  /* Fills in what the form has, for the stretch that starts at `column`. */
  void (*read)(const xgr_storage* storage, xgr_stored_row row, size_t column, xgr_stretch* out);
} xgr_storage_format;

/* [rows][groups], of one of the types that a form's entries may have. It is borrowed, and needs no alignment. */
typedef struct xgr_outer_table {
  xgr_bytes bytes;
  xgr_dtype dtype;
} xgr_outer_table;

/* No caller of the public API can give this kind. */
#define XGR_QUANTIZED_IN_FORMAT ((xgr_quantization_kind)64)

/* The type of a stored constant is XGR_UINT8 with the first member of one of these. Its shape counts numbers, and its
 * bytes are its rows, one after another. */
struct xgr_storage {
  xgr_quantization quantization;
  const xgr_storage_format* format;
  xgr_stretch_form form;
  size_t group; /* The format's own, which is a multiple of the form's unless it is a whole row. */
  xgr_outer_table outer[XGR_TABLE_COUNT]; /* All zeros, unless the format keeps its tables outside the rows. */
};

/* NULL for any other kind, and for NULL. */
static inline const xgr_storage* xgr_storage_of(const xgr_quantization* quantization) {
  return quantization != NULL && quantization->kind == XGR_QUANTIZED_IN_FORMAT ? (const xgr_storage*)quantization
                                                                               : NULL;
}

/* Writes `count` numbers of a row, from `column` on. */
void xgr_read_stored(const xgr_storage* storage, xgr_stored_row row, size_t column, size_t count, float* out);

/* Makes a stream of the low `bits` of each byte. It writes whole bytes, and nothing past the last that it needs. */
void xgr_pack_levels(const uint8_t* levels, size_t count, uint32_t bits, uint8_t* stream);

/* Entries of a table, as a form may have them. Nothing needs alignment. */
void xgr_read_entries(xgr_dtype dtype, const uint8_t* from, size_t count, float* to);
void xgr_write_entries(xgr_dtype dtype, const float* from, size_t count, uint8_t* to, size_t byte_stride);

#endif
