#include "program/saved_state.h"

#include <inttypes.h>
#include <string.h>

#include "core/numbers.h"
#include "kernels/arrays/checksum.h"
#include "program/files.h"

/* Version 2 is this header, each buffer's spans, and the checksum of all that, as a u64.
 * Version 1 is the header up to `model`, and each buffer's bytes. */
typedef struct saved_header {
  char magic[8];
  uint64_t version;
  xgr_digest layout;
  xgr_digest model; /* None if there are no buffers. */
  uint64_t size;    /* Of it all. */
} saved_header;

/* Some of a buffer that has its initial contents, and then some whose bytes follow. A buffer's spans cover it. */
typedef struct span {
  uint64_t initial_size;
  uint64_t changed_size;
} span;

enum { VERSION = 2, VERSION_1_HEADER_SIZE = offsetof(saved_header, model), PIECE_SIZE = 64 };

static saved_header header_of(const xgr_states* states, uint64_t version, size_t size) {
  if (version > 1 && states->count > 0 && xgr_digest_is_none(*states->model)) {
    *states->model = xgr_program_digest(states->program);
  }
  return (saved_header){"XGRSTAT", version, states->layout, *states->model, size};
}

/* The size of the pieces from `begin` on that all have their initial contents, or that all do not. */
static size_t size_of_alike(const xgr_state_buffer* buffer, size_t begin, bool are_initial) {
  static const uint8_t zeros[PIECE_SIZE];
  size_t at = begin;
  while (at < buffer->block.size) {
    const size_t size = xgr_min_size(buffer->block.size - at, PIECE_SIZE);
    const uint8_t* initial = buffer->initial.size > 0 ? buffer->initial.data + at : zeros;
    if ((memcmp(buffer->block.data + at, initial, size) == 0) != are_initial) {
      break;
    }
    at += size;
  }
  return at - begin;
}

/* Gives the size of the whole, and writes the spans in their place unless `saved` is NULL. */
static size_t write_spans(const xgr_states* states, uint8_t* saved) {
  size_t size = sizeof(saved_header);
  for (size_t i = 0; i < states->count; i++) {
    const xgr_state_buffer* buffer = &states->buffers[i];
    for (size_t at = 0; at < buffer->block.size;) {
      span next = {.initial_size = size_of_alike(buffer, at, true)};
      at += next.initial_size;
      next.changed_size = size_of_alike(buffer, at, false);
      if (saved != NULL) {
        memcpy(saved + size, &next, sizeof next);
        memcpy(saved + size + sizeof next, buffer->block.data + at, next.changed_size);
      }
      at += next.changed_size;
      size += sizeof next + next.changed_size;
    }
  }
  return size + sizeof(uint64_t);
}

size_t xgr_states_saved_size(const xgr_states* states) { return write_spans(states, NULL); }

/* Each span but a buffer's first and last leaves out a piece, which is larger than it. */
size_t xgr_states_most_saved_size(const xgr_states* states) {
  return sizeof(saved_header) + states->size + 2 * states->count * sizeof(span) + sizeof(uint64_t);
}

xgr_status xgr_states_save(const xgr_states* states, void* buffer, size_t size, xgr_error* error) {
  const size_t whole = xgr_states_saved_size(states);
  if (buffer == NULL || size < whole) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the state needs %zu bytes, but the buffer has %zu", whole,
                    buffer != NULL ? size : 0);
  }
  const saved_header header = header_of(states, VERSION, write_spans(states, buffer));
  memcpy(buffer, &header, sizeof header);
  const uint64_t checksum = xgr_checksum(buffer, whole - sizeof checksum);
  memcpy((uint8_t*)buffer + whole - sizeof checksum, &checksum, sizeof checksum);
  return XGR_OK;
}

/* Whether the bytes are spans that cover the buffers exactly. Only if `writes` do the buffers take them. */
static bool read_spans(xgr_states* states, const uint8_t* next, size_t left, bool writes) {
  for (size_t i = 0; i < states->count; i++) {
    const xgr_state_buffer* buffer = &states->buffers[i];
    for (size_t at = 0; at < buffer->block.size;) {
      span given;
      if (left < sizeof given) {
        return false;
      }
      memcpy(&given, next, sizeof given);
      if (given.changed_size > left - sizeof given ||
          !xgr_range_fits(given.initial_size, given.changed_size, buffer->block.size - at)) {
        return false;
      }
      if (writes) {
        xgr_state_buffer_write(buffer, at, NULL, given.initial_size);
        xgr_state_buffer_write(buffer, at + given.initial_size, next + sizeof given, given.changed_size);
      }
      at += given.initial_size + given.changed_size;
      next += sizeof given + given.changed_size;
      left -= sizeof given + given.changed_size;
    }
  }
  return left == 0;
}

static xgr_status refuse(size_t size, xgr_error* error) {
  return xgr_fail(error, XGR_INVALID_ARGUMENT,
                  "these %zu bytes are not this program's saved state, or it is damaged or cut short", size);
}

static xgr_status restore_version_1(xgr_states* states, const uint8_t* saved, size_t size, xgr_error* error) {
  if (size - VERSION_1_HEADER_SIZE < states->size) {
    return refuse(size, error);
  }
  const uint8_t* next = saved + VERSION_1_HEADER_SIZE;
  for (size_t i = 0; i < states->count; i++) {
    xgr_state_buffer_write(&states->buffers[i], 0, next, states->buffers[i].block.size);
    next += states->buffers[i].block.size;
  }
  return XGR_OK;
}

static xgr_status restore_version_2(xgr_states* states, const uint8_t* saved, size_t size, const saved_header* given,
                                    const saved_header* expected, xgr_error* error) {
  if (given->size > size || given->size < sizeof *given + sizeof(uint64_t)) {
    return refuse(size, error);
  }
  const size_t end = given->size - sizeof(uint64_t);
  const uint64_t checksum = xgr_checksum(saved, end);
  if (memcmp(saved + end, &checksum, sizeof checksum) != 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the saved state is damaged: its checksum does not match");
  }
  if (memcmp(given, expected, sizeof *expected) != 0) {
    return xgr_fail(
        error, XGR_INVALID_ARGUMENT,
        "the state was saved from another model: its buffers are the same, but its .pte or .ptd files are not");
  }
  const uint8_t* spans = saved + sizeof *given;
  return read_spans(states, spans, end - sizeof *given, false) && read_spans(states, spans, end - sizeof *given, true)
             ? XGR_OK
             : refuse(size, error);
}

xgr_status xgr_states_restore(xgr_states* states, const void* saved, size_t size, xgr_error* error) {
  if (saved == NULL || size < VERSION_1_HEADER_SIZE) {
    return refuse(size, error);
  }
  saved_header given = {0};
  memcpy(&given, saved, xgr_min_size(size, sizeof given));
  const saved_header expected = header_of(states, given.version == 1 ? 1 : VERSION, given.size);
  if (memcmp(given.magic, expected.magic, sizeof given.magic) == 0 && given.version > VERSION) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the saved state has version %" PRIu64 ", and xgr reads up to %d",
                    given.version, VERSION);
  }
  if (memcmp(&given, &expected, VERSION_1_HEADER_SIZE) != 0) {
    return refuse(size, error);
  }
  return given.version == 1 ? restore_version_1(states, saved, size, error)
                            : restore_version_2(states, saved, size, &given, &expected, error);
}
