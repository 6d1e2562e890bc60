#include "generate/decoder.h"

#include <inttypes.h>
#include <string.h>

#include "core/floats.h"
#include "core/numbers.h"
#include "program/program.h"

static bool should_cancel(void* context) {
  xgr_decoder* decoder = context;
  return decoder->is_cancelled ||
         (decoder->cancel_condition != NULL && decoder->cancel_condition(decoder->cancel_context));
}

xgr_status xgr_decoder_init(xgr_decoder* decoder, const xgr_program* program, const xgr_generator_options* options,
                            xgr_region* region, xgr_error* error) {
  atomic_init(&decoder->is_cancelled, false);
  decoder->allocator = region->allocator;
  XGR_TRY(xgr_instance_create(program, options->instance, &decoder->instance, error));
  XGR_TRY(xgr_instance_cancel_when(decoder->instance, should_cancel, decoder, error));
  XGR_TRY(xgr_convention_find(program, decoder->instance, options, &decoder->convention, error));
  decoder->tokens = xgr_region_allocate(region, decoder->convention.context_length + 1, sizeof *decoder->tokens);
  decoder->positions = xgr_region_allocate(region, decoder->convention.chunk_length, sizeof *decoder->positions);
  return decoder->tokens != NULL && decoder->positions != NULL ? XGR_OK : xgr_out_of_memory(error);
}

void xgr_decoder_free(xgr_decoder* decoder) {
  xgr_instance_destroy(decoder->instance);
  xgr_free(decoder->allocator, decoder->restored_states);
}

xgr_status xgr_decoder_check_cancel(xgr_decoder* decoder, xgr_error* error) {
  return decoder->is_cancelled ? xgr_fail(error, XGR_CANCELLED, "the generation was cancelled") : XGR_OK;
}

static xgr_status reset(xgr_decoder* decoder, xgr_error* error) {
  XGR_TRY(decoder->written_count > 0 ? xgr_instance_reset_state(decoder->instance, error) : XGR_OK);
  decoder->fed_count = decoder->written_count = 0;
  return XGR_OK;
}

xgr_status xgr_decoder_hold(xgr_decoder* decoder, const xgr_tensor* states, xgr_error* error) {
  const xgr_method* method = decoder->convention.decoder;
  XGR_TRY(states->dtype != XGR_DTYPE_NONE
              ? xgr_instance_hold_input(decoder->instance, method, XGR_ENCODER_STATES_INPUT, states, error)
              : xgr_instance_release_input(decoder->instance, method, XGR_ENCODER_STATES_INPUT, error));
  decoder->states = *states;
  return XGR_OK;
}

xgr_status xgr_decoder_encode(xgr_decoder* decoder, const xgr_tensor* inputs, size_t input_count, xgr_error* error) {
  const xgr_convention* convention = &decoder->convention;
  if (convention->encoder == NULL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the model has no encoder");
  }
  decoder->token_count = 0;
  xgr_tensor states = {0};
  XGR_TRY(reset(decoder, error));
  XGR_TRY(xgr_decoder_hold(decoder, &states, error));
  XGR_TRY(xgr_instance_run(decoder->instance, convention->encoder, inputs, input_count, error));
  XGR_TRY(xgr_instance_output(decoder->instance, convention->encoder, 0, &states, error));
  return xgr_decoder_hold(decoder, &states, error);
}

xgr_status xgr_decoder_check_tokens(const xgr_decoder* decoder, const void* tokens, size_t count, xgr_error* error) {
  for (size_t i = 0; i < count; i++) {
    int64_t token = 0;
    memcpy(&token, (const uint8_t*)tokens + i * sizeof token, sizeof token);
    if ((uint64_t)token >= decoder->convention.vocabulary_size) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "token %zu is %" PRId64 ", but the vocabulary has 0 to %zu", i,
                      token, decoder->convention.vocabulary_size - 1);
    }
  }
  return XGR_OK;
}

/* The last token is always fed again, as its logits are gone. */
void xgr_decoder_set_tokens(xgr_decoder* decoder, const int64_t* tokens, size_t count) {
  size_t shared = 0;
  while (shared < decoder->fed_count && shared + 1 < count && decoder->tokens[shared] == tokens[shared]) {
    shared++;
  }
  memmove(decoder->tokens, tokens, count * sizeof *tokens);
  decoder->token_count = count;
  decoder->fed_count = decoder->convention.can_rewind || shared == decoder->written_count ? shared : 0;
}

typedef xgr_status instance_call(xgr_instance* instance, const xgr_method* method, const xgr_tensor* inputs,
                                 size_t input_count, xgr_error* error);

/* With `count` tokens, at the first positions that the cache lacks. */
static xgr_status call_decoder(xgr_decoder* decoder, instance_call* call, const int64_t* tokens, size_t count,
                               xgr_error* error) {
  const xgr_convention* convention = &decoder->convention;
  for (size_t i = 0; i < count; i++) {
    decoder->positions[i] = (int64_t)(decoder->fed_count + i);
  }
  const int64_t dims[] = {1, (int64_t)count};
  const size_t size = count * sizeof(int64_t);
  xgr_tensor inputs[3] = {{XGR_INT64, 2, dims, NULL, tokens, size}, decoder->states};
  size_t input_count = 1U + (convention->encoder != NULL);
  if (convention->positions != XGR_POSITIONS_NONE) {
    const int64_t* length = &dims[convention->positions == XGR_POSITIONS_EACH];
    inputs[input_count++] = (xgr_tensor){XGR_INT64, 1, length, NULL, decoder->positions, size};
  }
  decoder->is_planned_for_a_token = count == 1;
  return call(decoder->instance, convention->decoder, inputs, input_count, error);
}

static xgr_status run_chunk(xgr_decoder* decoder, size_t count, xgr_error* error) {
  const xgr_status status = call_decoder(decoder, xgr_instance_run, decoder->tokens + decoder->fed_count, count, error);
  if (status == XGR_OK) {
    decoder->fed_count += count;
    decoder->written_count = xgr_max_size(decoder->written_count, decoder->fed_count);
  } else if (xgr_instance_state_is_partial(decoder->instance)) {
    decoder->fed_count = 0;
    decoder->written_count = SIZE_MAX;
  }
  return status;
}

static xgr_status feed_until(xgr_decoder* decoder, size_t end, xgr_progress progress, xgr_error* error) {
  const xgr_convention* convention = &decoder->convention;
  if (!convention->has_cache || decoder->written_count == SIZE_MAX ||
      (!convention->can_rewind && decoder->written_count > decoder->fed_count)) {
    XGR_TRY(reset(decoder, error));
  }
  for (const size_t begin = decoder->fed_count; decoder->fed_count < end;) {
    XGR_TRY(xgr_decoder_check_cancel(decoder, error));
    XGR_TRY(run_chunk(decoder, xgr_min_size(end - decoder->fed_count, convention->chunk_length), error));
    if (progress.report != NULL) {
      progress.report(progress.context, (double)(decoder->fed_count - begin) / (double)(end - begin));
    }
  }
  return XGR_OK;
}

static xgr_status read_logits(const xgr_decoder* decoder, float* out_logits, xgr_error* error) {
  const size_t count = decoder->convention.vocabulary_size;
  xgr_tensor logits;
  XGR_TRY(xgr_instance_output(decoder->instance, decoder->convention.decoder, 0, &logits, error));
  const size_t row_size = count * xgr_dtype_size(logits.dtype);
  if (logits.size < row_size || (size_t)logits.dims[logits.rank - 1] != count) {
    return xgr_fail(error, XGR_UNSUPPORTED, "the model's first output is not rows of %zu logits", count);
  }
  const void* row = (const uint8_t*)logits.data + logits.size - row_size;
  if (logits.dtype == XGR_FLOAT32) {
    memcpy(out_logits, row, row_size);
    return XGR_OK;
  }
  for (size_t i = 0; i < count; i++) {
    const uint16_t bits = ((const uint16_t*)row)[i];
    out_logits[i] = logits.dtype == XGR_FLOAT16 ? xgr_from_float16(bits) : xgr_from_bfloat16(bits);
  }
  return XGR_OK;
}

xgr_status xgr_decoder_predict(xgr_decoder* decoder, xgr_progress progress, float* out_logits, xgr_error* error) {
  XGR_TRY(feed_until(decoder, decoder->token_count, progress, error));
  return read_logits(decoder, out_logits, error);
}

xgr_status xgr_decoder_prepare_for_a_token(xgr_decoder* decoder, xgr_error* error) {
  const xgr_convention* convention = &decoder->convention;
  return decoder->is_planned_for_a_token || !convention->has_cache || decoder->fed_count >= convention->context_length
             ? XGR_OK
             : call_decoder(decoder, xgr_instance_prepare, decoder->tokens, 1, error);
}

xgr_status xgr_decoder_purge(xgr_decoder* decoder, xgr_error* error) {
  const size_t end = decoder->fed_count;
  if (decoder->written_count == end) {
    return XGR_OK;
  }
  XGR_TRY(reset(decoder, error));
  return feed_until(decoder, end, (xgr_progress){0}, error);
}
