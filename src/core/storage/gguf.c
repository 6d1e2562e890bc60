#include "core/storage/gguf.h"

#include <string.h>

#include "core/numbers.h"

/* Byte positions within a block. q4_k and q5_k: two factors, eight scales and minimums of six bits, for q5_k the fifth
 * bits, and the low nibbles. q6_k: the low nibbles, the two high bits, sixteen scales and their factor. */
enum { SMALL_SCALES = 4, FIFTH_BITS = 16, NIBBLE_BYTES = XGR_STRETCH / 2, Q4_SIZE = 144, Q5_SIZE = 176 };
enum { Q6_HIGH_BITS = 128, Q6_SCALES = 192, Q6_FACTOR = 208, Q6_SIZE = 210 };
enum { RUN = 32 }; /* Of bytes, whose bits at one place belong to numbers side by side. */

static size_t block_size(const xgr_storage* storage) {
  return storage->form.bits == 4 ? Q4_SIZE : storage->form.bits == 5 ? Q5_SIZE : Q6_SIZE;
}

static size_t row_size(const xgr_storage* storage, size_t columns) {
  return columns / XGR_STRETCH * block_size(storage);
}

/* The first four pairs have a byte each. The others have a nibble, and the top two bits of those bytes. */
static void read_small_scales(const uint8_t* bytes, xgr_stretch* out) {
  for (size_t i = 0; i < 4; i++) {
    out->entries[XGR_SCALES][i] = (float)(bytes[i] & 63);
    out->entries[XGR_OFFSETS][i] = (float)(bytes[i + 4] & 63);
    out->entries[XGR_SCALES][i + 4] = (float)((bytes[i + 8] & 15) | bytes[i] >> 6 << 4);
    out->entries[XGR_OFFSETS][i + 4] = (float)(bytes[i + 8] >> 4 | bytes[i + 4] >> 6 << 4);
  }
}

/* The bits of `mask`, from `shift` up, of each of eight bytes. */
static uint64_t eight_fields(const uint8_t* bytes, size_t shift, uint8_t mask) {
  uint64_t eight = 0;
  memcpy(&eight, bytes, sizeof eight);
  return eight >> shift & mask * UINT64_C(0x0101010101010101);
}

static void read_with_minimums(const xgr_storage* storage, xgr_stored_row row, size_t column, xgr_stretch* out) {
  const uint8_t* block = row.data + row_size(storage, column);
  const uint8_t* nibbles = block + block_size(storage) - NIBBLE_BYTES;
  float factors[2];
  xgr_read_entries(XGR_FLOAT16, block, 2, factors);
  out->factors[XGR_SCALES] = factors[0];
  out->factors[XGR_OFFSETS] = -factors[1];
  read_small_scales(block + SMALL_SCALES, out);
  uint64_t levels[XGR_STRETCH / 8];
  for (size_t i = 0; i < XGR_STRETCH; i += 8) {
    const size_t run = i / RUN;
    levels[i / 8] = eight_fields(nibbles + run / 2 * RUN + i % RUN, run % 2 * 4, 15) |
                    eight_fields(block + FIFTH_BITS + i % RUN, run, storage->form.bits == 5) << 4;
  }
  xgr_pack_levels((const uint8_t*)levels, XGR_STRETCH, storage->form.bits, out->levels);
}

static void read_symmetric(const xgr_storage* storage, xgr_stored_row row, size_t column, xgr_stretch* out) {
  const uint8_t* block = row.data + row_size(storage, column);
  xgr_read_entries(XGR_FLOAT16, block + Q6_FACTOR, 1, &out->factors[XGR_SCALES]);
  xgr_read_entries(XGR_INT8, block + Q6_SCALES, XGR_STRETCH / storage->form.group, out->entries[XGR_SCALES]);
  uint64_t levels[XGR_STRETCH / 8];
  for (size_t i = 0; i < XGR_STRETCH; i += 8) {
    const size_t half = i / (XGR_STRETCH / 2);
    const size_t run = i / RUN % 4;
    levels[i / 8] = eight_fields(block + (2 * half + run % 2) * RUN + i % RUN, run / 2 * 4, 15) |
                    eight_fields(block + Q6_HIGH_BITS + half * RUN + i % RUN, 2 * run, 3) << 4;
  }
  xgr_pack_levels((const uint8_t*)levels, XGR_STRETCH, storage->form.bits, out->levels);
}

#define WITH_MINIMUMS(name, bits_)                                               \
  {                                                                              \
    .quantization.kind = XGR_QUANTIZED_IN_FORMAT,                                \
    .format = &(const xgr_storage_format){(name), row_size, read_with_minimums}, \
    .form = {.bits = (bits_),                                                    \
             .group = 32,                                                        \
             .entries = {[XGR_SCALES] = XGR_INT8, [XGR_OFFSETS] = XGR_INT8},     \
             .has_factor = {[XGR_SCALES] = true, [XGR_OFFSETS] = true}},         \
    .group = 32                                                                  \
  }

static const xgr_storage storages[] = {
    WITH_MINIMUMS("gguf:q4_k", 4),
    WITH_MINIMUMS("gguf:q5_k", 5),
    {.quantization.kind = XGR_QUANTIZED_IN_FORMAT,
     .format = &(const xgr_storage_format){"gguf:q6_k", row_size, read_symmetric},
     .form =
         {.bits = 6, .group = 16, .zero_point = 32, .entries[XGR_SCALES] = XGR_INT8, .has_factor[XGR_SCALES] = true},
     .group = 16},
};

const xgr_storage* xgr_gguf_storage(const char* name, size_t length) {
  for (size_t i = 0; i < XGR_COUNT_OF(storages); i++) {
    if (strlen(storages[i].format->name) == length && memcmp(storages[i].format->name, name, length) == 0) {
      return &storages[i];
    }
  }
  return NULL;
}
