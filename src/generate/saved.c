#include "generate/saved.h"

#include <inttypes.h>
#include <string.h>

#include "core/limits.h"
#include "core/numbers.h"
#include "kernels/arrays/checksum.h"

/* Version 1 is this header; the tokens as int64; if the model has an encoder, a states_header and the states' bytes;
 * the checksum of all those as a u64; and the instance's saved state. */
typedef struct header {
  char magic[8];
  uint64_t version;
  uint64_t token_count;
  uint64_t fed_count;
} header;

/* All zeros if the encoder has not run. */
typedef struct states_header {
  uint64_t dtype, rank, size;
  int64_t dims[16];
} states_header;

enum { VERSION = 1 };
#define MAGIC "XGRCONV"

_Static_assert(sizeof((states_header){0}.dims) >= XGR_MAX_RANK * sizeof(int64_t), "it has room for any shape");

/* The offsets of the parts that follow the tokens. */
typedef struct layout {
  size_t states, checksum, state;
} layout;

static layout lay_out(const xgr_decoder* decoder, size_t token_count, size_t states_size) {
  const size_t states = sizeof(header) + token_count * sizeof(int64_t);
  const size_t checksum = states + (decoder->convention.encoder != NULL ? sizeof(states_header) + states_size : 0);
  return (layout){states, checksum, checksum + sizeof(uint64_t)};
}

static void write_states(const xgr_tensor* states, uint8_t* to) {
  states_header described = {.dtype = states->dtype, .rank = states->rank, .size = states->size};
  for (size_t d = 0; d < states->rank; d++) {
    described.dims[d] = states->dims[d];
  }
  memcpy(to, &described, sizeof described);
  if (states->size > 0) {
    memcpy(to + sizeof described, states->data, states->size);
  }
}

xgr_status xgr_conversation_save(xgr_decoder* decoder, uint8_t* buffer, size_t capacity, size_t* out_size,
                                 xgr_error* error) {
  XGR_TRY(xgr_decoder_purge(decoder, error));
  const size_t count = decoder->token_count;
  const layout at = lay_out(decoder, count, decoder->states.size);
  *out_size = at.state + xgr_instance_saved_state_size(decoder->instance);
  if (buffer == NULL) {
    return XGR_OK;
  }
  if (capacity < *out_size) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the conversation needs %zu bytes, but the buffer has %zu", *out_size,
                    capacity);
  }
  memcpy(buffer, &(header){MAGIC, VERSION, count, decoder->fed_count}, sizeof(header));
  memcpy(buffer + sizeof(header), decoder->tokens, count * sizeof(int64_t));
  if (decoder->convention.encoder != NULL) {
    write_states(&decoder->states, buffer + at.states);
  }
  const uint64_t checksum = xgr_checksum(buffer, at.checksum);
  memcpy(buffer + at.checksum, &checksum, sizeof checksum);
  return xgr_instance_save_state(decoder->instance, buffer + at.state, capacity - at.state, error);
}

static bool find_parts(const xgr_decoder* decoder, const uint8_t* saved, size_t size, const header* given,
                       layout* out_layout) {
  if (given->token_count > size / sizeof(int64_t) || given->fed_count > given->token_count) {
    return false;
  }
  layout at = lay_out(decoder, given->token_count, 0);
  states_header states = {0};
  if (decoder->convention.encoder != NULL && at.state <= size) {
    memcpy(&states, saved + at.states, sizeof states);
  }
  if (!xgr_range_fits(at.state, states.size, size) || states.rank > XGR_MAX_RANK || states.dtype > UINT8_MAX) {
    return false;
  }
  *out_layout = at = lay_out(decoder, given->token_count, states.size);
  const uint64_t checksum = xgr_checksum(saved, at.checksum);
  return memcmp(saved + at.checksum, &checksum, sizeof checksum) == 0;
}

static xgr_status read_header(const uint8_t* saved, size_t size, header* out_header, xgr_error* error) {
  if (saved == NULL || size < sizeof *out_header || memcmp(saved, MAGIC, sizeof MAGIC) != 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "these %zu bytes are not a saved conversation", size);
  }
  memcpy(out_header, saved, sizeof *out_header);
  if (out_header->version != VERSION) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the saved conversation has version %" PRIu64 ", and xgr reads %d",
                    out_header->version, VERSION);
  }
  return XGR_OK;
}

/* The states are held first, as only that can be undone. */
static xgr_status restore_with_states(xgr_decoder* decoder, const uint8_t* saved, size_t size, layout at,
                                      xgr_error* error) {
  states_header* copy = xgr_allocate(decoder->allocator, 1, at.checksum - at.states);
  if (copy == NULL) {
    return xgr_out_of_memory(error);
  }
  memcpy(copy, saved + at.states, at.checksum - at.states);
  const xgr_tensor before = decoder->states;
  const xgr_tensor states = {(xgr_dtype)copy->dtype, copy->rank, copy->dims, NULL, copy + 1, copy->size};
  xgr_status status = xgr_decoder_hold(decoder, &states, error);
  status = status == XGR_OK ? xgr_instance_restore_state(decoder->instance, saved + at.state, size - at.state, error)
                            : status;
  if (status != XGR_OK) {
    if (xgr_decoder_hold(decoder, &before, NULL) != XGR_OK) {
      decoder->states = (xgr_tensor){0};
    }
    xgr_free(decoder->allocator, copy);
    return status;
  }
  xgr_free(decoder->allocator, decoder->restored_states);
  decoder->restored_states = copy;
  return XGR_OK;
}

xgr_status xgr_conversation_restore(xgr_decoder* decoder, const uint8_t* saved, size_t size, xgr_error* error) {
  header given;
  layout at;
  XGR_TRY(read_header(saved, size, &given, error));
  if (!find_parts(decoder, saved, size, &given, &at)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the saved conversation is damaged, cut short or another model's");
  }
  const size_t count = given.token_count;
  if (count > decoder->convention.context_length + 1 || given.fed_count > decoder->convention.context_length) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "the saved conversation has %zu tokens, but the context holds %zu",
                    count, decoder->convention.context_length);
  }
  XGR_TRY(xgr_decoder_check_tokens(decoder, saved + sizeof given, count, error));
  XGR_TRY(decoder->convention.encoder != NULL
              ? restore_with_states(decoder, saved, size, at, error)
              : xgr_instance_restore_state(decoder->instance, saved + at.state, size - at.state, error));
  memcpy(decoder->tokens, saved + sizeof given, count * sizeof(int64_t));
  decoder->token_count = count;
  decoder->fed_count = decoder->written_count = given.fed_count;
  return XGR_OK;
}
