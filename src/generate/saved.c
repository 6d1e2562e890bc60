#include "generate/saved.h"

#include <inttypes.h>
#include <string.h>

#include "kernels/arrays/checksum.h"

/* Version 1 is this header, the tokens as int64, the checksum of those two as a u64, and the instance's saved state. */
typedef struct header {
  char magic[8];
  uint64_t version;
  uint64_t token_count;
  uint64_t fed_count;
} header;

enum { VERSION = 1 };
#define MAGIC "XGRCONV"

static size_t checksum_offset(size_t token_count) { return sizeof(header) + token_count * sizeof(int64_t); }
static size_t state_offset(size_t token_count) { return checksum_offset(token_count) + sizeof(uint64_t); }

static xgr_status check_model(const xgr_decoder* decoder, xgr_error* error) {
  return decoder->convention.encoder == NULL
             ? XGR_OK
             : xgr_fail(error, XGR_UNSUPPORTED, "a model with an encoder has no saved conversations");
}

xgr_status xgr_conversation_save(xgr_decoder* decoder, uint8_t* buffer, size_t capacity, size_t* out_size,
                                 xgr_error* error) {
  XGR_TRY(check_model(decoder, error));
  XGR_TRY(xgr_decoder_purge(decoder, error));
  const size_t count = decoder->token_count;
  *out_size = state_offset(count) + xgr_instance_saved_state_size(decoder->instance);
  if (buffer == NULL) {
    return XGR_OK;
  }
  if (capacity < *out_size) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the conversation needs %zu bytes, but the buffer has %zu", *out_size,
                    capacity);
  }
  memcpy(buffer, &(header){MAGIC, VERSION, count, decoder->fed_count}, sizeof(header));
  memcpy(buffer + sizeof(header), decoder->tokens, count * sizeof(int64_t));
  const uint64_t checksum = xgr_checksum(buffer, checksum_offset(count));
  memcpy(buffer + checksum_offset(count), &checksum, sizeof checksum);
  return xgr_instance_save_state(decoder->instance, buffer + state_offset(count), capacity - state_offset(count),
                                 error);
}

static bool is_whole(const uint8_t* saved, size_t size, const header* given) {
  if (given->token_count > size / sizeof(int64_t) || state_offset(given->token_count) > size ||
      given->fed_count > given->token_count) {
    return false;
  }
  const uint64_t checksum = xgr_checksum(saved, checksum_offset(given->token_count));
  return memcmp(saved + checksum_offset(given->token_count), &checksum, sizeof checksum) == 0;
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
  return is_whole(saved, size, out_header)
             ? XGR_OK
             : xgr_fail(error, XGR_INVALID_ARGUMENT, "the saved conversation is damaged or cut short");
}

xgr_status xgr_conversation_restore(xgr_decoder* decoder, const uint8_t* saved, size_t size, xgr_error* error) {
  header given;
  XGR_TRY(check_model(decoder, error));
  XGR_TRY(read_header(saved, size, &given, error));
  const size_t count = given.token_count;
  if (count > decoder->convention.context_length + 1 || given.fed_count > decoder->convention.context_length) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "the saved conversation has %zu tokens, but the context holds %zu",
                    count, decoder->convention.context_length);
  }
  XGR_TRY(xgr_decoder_check_tokens(decoder, saved + sizeof given, count, error));
  XGR_TRY(
      xgr_instance_restore_state(decoder->instance, saved + state_offset(count), size - state_offset(count), error));
  memcpy(decoder->tokens, saved + sizeof given, count * sizeof(int64_t));
  decoder->token_count = count;
  decoder->fed_count = decoder->written_count = given.fed_count;
  return XGR_OK;
}
