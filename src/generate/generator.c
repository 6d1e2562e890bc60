/* The calls of xgr/generate.h: their checks, and when a generation stops. */
#include <string.h>

#include "generate/sampler.h"
#include "generate/saved.h"
#include "program/program.h"

struct xgr_generator {
  xgr_region region;
  atomic_bool is_busy;
  xgr_decoder decoder;
  float* logits;
  xgr_candidate* candidates;
  bool is_generating;
  xgr_generation generation; /* Its prompt and end tokens are stale: the decoder and `end_tokens` have copies. */
  xgr_end_tokens end_tokens;
  size_t reused_count;
};

static xgr_status populate(xgr_generator* generator, const xgr_program* program, const xgr_generator_options* options,
                           xgr_error* error) {
  XGR_TRY(xgr_decoder_init(&generator->decoder, program, options, &generator->region, error));
  const size_t count = generator->decoder.convention.vocabulary_size;
  generator->logits = xgr_region_allocate(&generator->region, count, sizeof *generator->logits);
  generator->candidates = xgr_region_allocate(&generator->region, count, sizeof *generator->candidates);
  return generator->logits != NULL && generator->candidates != NULL ? XGR_OK : xgr_out_of_memory(error);
}

xgr_status xgr_generator_create(const xgr_program* program, const xgr_generator_options* options,
                                xgr_generator** out_generator, xgr_error* error) {
  XGR_REQUIRE_POINTER(out_generator, error);
  *out_generator = NULL;
  XGR_REQUIRE_POINTER(program, error);
  xgr_generator_options ours;
  XGR_TRY(xgr_read_sized(options, &ours, sizeof ours, "xgr_generator_options", error));
  xgr_generator* generator = xgr_allocate(program->allocator, 1, sizeof *generator);
  if (generator == NULL) {
    return xgr_out_of_memory(error);
  }
  generator->region.allocator = program->allocator;
  atomic_init(&generator->is_busy, false);
  const xgr_status status = populate(generator, program, &ours, error);
  if (status != XGR_OK) {
    xgr_generator_destroy(generator);
    return status;
  }
  *out_generator = generator;
  return XGR_OK;
}

void xgr_generator_destroy(xgr_generator* generator) {
  if (generator != NULL) {
    const xgr_allocator allocator = generator->region.allocator;
    xgr_decoder_free(&generator->decoder);
    xgr_region_free(&generator->region);
    xgr_free(allocator, generator);
  }
}

/* Takes the generator for one call. Unless it fails, `give_back` must follow. */
static xgr_status take(const xgr_generator* generator, xgr_error* error) {
  XGR_REQUIRE_POINTER(generator, error);
  return atomic_exchange((atomic_bool*)&generator->is_busy, true)
             ? xgr_fail(error, XGR_BUSY, "the generator is serving another call")
             : XGR_OK;
}

static xgr_status give_back(const xgr_generator* generator, xgr_status status) {
  atomic_store((atomic_bool*)&generator->is_busy, false);
  return status;
}

xgr_status xgr_generator_describe(const xgr_generator* generator, xgr_generator_info* info, xgr_error* error) {
  XGR_TRY(take(generator, error));
  const xgr_convention* convention = &generator->decoder.convention;
  const xgr_generator_info ours = {.context_length = convention->context_length,
                                   .vocabulary_size = convention->vocabulary_size,
                                   .end_tokens = convention->end_tokens.items,
                                   .end_token_count = convention->end_tokens.count,
                                   .encoder = convention->encoder,
                                   .tokens = generator->decoder.tokens,
                                   .token_count = generator->decoder.token_count,
                                   .prompt_count = generator->generation.prompt_count,
                                   .reused_count = generator->reused_count};
  return give_back(generator, xgr_write_sized(info, &ours, sizeof ours, "xgr_generator_info", error));
}

xgr_status xgr_generator_memory(const xgr_generator* generator, xgr_memory_info* info, xgr_error* error) {
  XGR_TRY(take(generator, error));
  const xgr_decoder* decoder = &generator->decoder;
  return give_back(generator, xgr_instance_memory(decoder->instance, decoder->convention.decoder, info, error));
}

static void forget_generation(xgr_generator* generator) {
  generator->is_generating = false;
  generator->generation = (xgr_generation){0};
  generator->reused_count = 0;
}

xgr_status xgr_generator_encode(xgr_generator* generator, const xgr_tensor* inputs, size_t input_count,
                                xgr_error* error) {
  XGR_TRY(take(generator, error));
  forget_generation(generator);
  generator->decoder.is_cancelled = false;
  return give_back(generator, xgr_decoder_encode(&generator->decoder, inputs, input_count, error));
}

static xgr_status check_generation(const xgr_decoder* decoder, const xgr_generation* generation, xgr_error* error) {
  XGR_REQUIRE_POINTER(generation->prompt, error);
  if (generation->prompt_count > decoder->convention.context_length) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "the context is full: the prompt has %zu tokens, but it holds %zu",
                    generation->prompt_count, decoder->convention.context_length);
  }
  if (generation->end_token_count > XGR_MOST_END_TOKENS) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "there are %zu end tokens, and the most is %d",
                    generation->end_token_count, XGR_MOST_END_TOKENS);
  }
  if (decoder->convention.encoder != NULL && decoder->states.dtype == XGR_DTYPE_NONE) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the model has an encoder, which has not been given its input");
  }
  XGR_TRY_IN(xgr_decoder_check_tokens(decoder, generation->prompt, generation->prompt_count, error), error, "prompt");
  return xgr_check_sampling(generation, error);
}

static xgr_status start(xgr_generator* generator, const xgr_generation* theirs, xgr_error* error) {
  xgr_decoder* decoder = &generator->decoder;
  xgr_generation generation;
  XGR_TRY(xgr_read_sized(theirs, &generation, sizeof generation, "xgr_generation", error));
  if (generation.prompt_count == 0) {
    if (decoder->convention.start_token < 0) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "the prompt is empty, and the model names no start token");
    }
    generation.prompt = &decoder->convention.start_token;
    generation.prompt_count = 1;
  }
  XGR_TRY(check_generation(decoder, &generation, error));
  generator->end_tokens = decoder->convention.end_tokens;
  if (generation.end_tokens != NULL) {
    generator->end_tokens.count = generation.end_token_count;
    memcpy(generator->end_tokens.items, generation.end_tokens, generation.end_token_count * sizeof(int64_t));
  }
  xgr_decoder_set_tokens(decoder, generation.prompt, generation.prompt_count);
  decoder->is_cancelled = false;
  generator->reused_count = decoder->convention.has_cache ? decoder->fed_count : 0;
  generator->generation = generation;
  generator->is_generating = true;
  return XGR_OK;
}

xgr_status xgr_generator_start(xgr_generator* generator, const xgr_generation* generation, xgr_error* error) {
  XGR_TRY(take(generator, error));
  return give_back(generator, start(generator, generation, error));
}

static xgr_stop stop_after(const xgr_generator* generator, int64_t token) {
  for (size_t i = 0; i < generator->end_tokens.count; i++) {
    if (generator->end_tokens.items[i] == token) {
      return XGR_STOP_END_TOKEN;
    }
  }
  const size_t new_count = generator->decoder.token_count - generator->generation.prompt_count;
  return new_count == generator->generation.max_new ? XGR_STOP_LENGTH : XGR_STOP_NONE;
}

static xgr_status next(xgr_generator* generator, int64_t* out_token, xgr_stop* out_stop, xgr_error* error) {
  xgr_decoder* decoder = &generator->decoder;
  const xgr_generation* generation = &generator->generation;
  if (!generator->is_generating) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "no generation is in progress");
  }
  if (decoder->token_count > decoder->convention.context_length) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "the context is full: it holds %zu tokens",
                    decoder->convention.context_length);
  }
  const bool is_first = decoder->token_count == generation->prompt_count;
  XGR_TRY(xgr_decoder_predict(decoder, is_first ? generation->progress : (xgr_progress){0}, generator->logits, error));
  XGR_TRY(generation->max_new != 1 ? xgr_decoder_prepare_for_a_token(decoder, error) : XGR_OK);
  const xgr_choice choice = {generator->logits, decoder->convention.vocabulary_size, decoder->tokens,
                             decoder->token_count};
  XGR_TRY(xgr_sample(generation, &choice, generator->candidates, out_token, error));
  XGR_TRY(xgr_decoder_check_cancel(decoder, error));
  decoder->tokens[decoder->token_count++] = *out_token;
  *out_stop = stop_after(generator, *out_token);
  return XGR_OK;
}

xgr_status xgr_generator_next(xgr_generator* generator, int64_t* out_token, xgr_stop* out_stop, xgr_error* error) {
  XGR_REQUIRE_POINTER(out_token, error);
  XGR_REQUIRE_POINTER(out_stop, error);
  XGR_TRY(take(generator, error));
  const xgr_status status = next(generator, out_token, out_stop, error);
  generator->is_generating = status == XGR_OK && *out_stop == XGR_STOP_NONE;
  return give_back(generator, status);
}

xgr_status xgr_generate(xgr_generator* generator, const xgr_generation* generation,
                        bool (*receive)(void* context, int64_t token), void* context, xgr_stop* out_stop,
                        xgr_error* error) {
  XGR_REQUIRE_POINTER(receive, error);
  XGR_TRY(xgr_generator_start(generator, generation, error));
  xgr_stop stop = XGR_STOP_NONE;
  int64_t token = 0;
  do {
    XGR_TRY(xgr_generator_next(generator, &token, &stop, error));
  } while (receive(context, token) && stop == XGR_STOP_NONE);
  if (out_stop != NULL) {
    *out_stop = stop;
  }
  return XGR_OK;
}

void xgr_generator_cancel(xgr_generator* generator) {
  if (generator != NULL) {
    generator->decoder.is_cancelled = true;
  }
}

xgr_status xgr_generator_cancel_when(xgr_generator* generator, bool (*condition)(void* context), void* context,
                                     xgr_error* error) {
  XGR_TRY(take(generator, error));
  generator->decoder.cancel_condition = condition;
  generator->decoder.cancel_context = context;
  return give_back(generator, XGR_OK);
}

xgr_status xgr_generator_save(xgr_generator* generator, void* buffer, size_t capacity, size_t* out_size,
                              xgr_error* error) {
  XGR_REQUIRE_POINTER(out_size, error);
  XGR_TRY(take(generator, error));
  if (atomic_exchange(&generator->decoder.is_cancelled, false)) {
    generator->is_generating = false;
  }
  return give_back(generator, xgr_conversation_save(&generator->decoder, buffer, capacity, out_size, error));
}

xgr_status xgr_generator_restore(xgr_generator* generator, const void* saved, size_t size, xgr_error* error) {
  XGR_TRY(take(generator, error));
  const xgr_status status = xgr_conversation_restore(&generator->decoder, saved, size, error);
  if (status == XGR_OK) {
    forget_generation(generator);
  }
  return give_back(generator, status);
}
