#include "generate/convention.h"

#include <string.h>

#include "core/numbers.h"
#include "core/status.h"
#include "generate/caches.h"
#include "program/program.h"

/* Longer chunks take more memory, and no less time. */
enum { DEFAULT_CHUNK_LENGTH = 128, LONGEST_CONTEXT = 1 << 24, LARGEST_VOCABULARY = 1 << 24 };

static const xgr_method* method_named(const xgr_program* program, const char* name) {
  const xgr_method* method = NULL;
  return xgr_program_find_method(program, name, &method, NULL) == XGR_OK ? method : NULL;
}

/* All zeros if there is no such port. */
static xgr_port_info input_of(const xgr_method* method, size_t index) {
  xgr_port_info info = {.struct_size = sizeof info};
  (void)xgr_method_input_info(method, index, &info, NULL);
  return info;
}

static xgr_status find_methods(const xgr_program* program, const char* name, xgr_convention* convention,
                               xgr_error* error) {
  if (name == NULL) {
    name = method_named(program, "text_decoder") != NULL ? "text_decoder"
           : method_named(program, "decoder") != NULL    ? "decoder"
                                                         : "forward";
  }
  XGR_TRY(xgr_program_find_method(program, name, &convention->decoder, error));
  convention->encoder = xgr_method_input_count(convention->decoder) == 3 ? method_named(program, "encoder") : NULL;
  return XGR_OK;
}

static xgr_status read_inputs(xgr_convention* convention, xgr_error* error) {
  const size_t count = xgr_method_input_count(convention->decoder);
  const xgr_port_info tokens = input_of(convention->decoder, 0);
  const xgr_port_info positions = input_of(convention->decoder, count - 1);
  const bool has_positions =
      count == 2U + (convention->encoder != NULL) && positions.dtype == XGR_INT64 && positions.rank == 1;
  if (tokens.dtype != XGR_INT64 || tokens.rank != 2 || tokens.min_dims[0] > 1 || tokens.max_dims[1] == 0 ||
      (count != 1 && !has_positions)) {
    return xgr_fail(error, XGR_UNSUPPORTED,
                    "its inputs must be int64 tokens [1,S], any states of an encoder, and int64 positions [1] or [S]");
  }
  if (tokens.min_dims[1] > 1 && tokens.min_dims[1] == tokens.max_dims[1]) {
    return xgr_fail(error, XGR_UNSUPPORTED, "it takes only %zu tokens at a time; export it with dynamic shapes",
                    (size_t)tokens.max_dims[1]);
  }
  convention->positions = !has_positions               ? XGR_POSITIONS_NONE
                          : positions.max_dims[0] == 1 ? XGR_POSITIONS_FIRST
                                                       : XGR_POSITIONS_EACH;
  convention->chunk_length = tokens.max_dims[1] > 0 ? (size_t)tokens.max_dims[1] : SIZE_MAX;
  return XGR_OK;
}

static xgr_status read_output(xgr_convention* convention, xgr_error* error) {
  xgr_port_info logits = {.struct_size = sizeof logits};
  (void)xgr_method_output_info(convention->decoder, 0, &logits, NULL);
  const bool is_float = logits.dtype == XGR_FLOAT32 || logits.dtype == XGR_FLOAT16 || logits.dtype == XGR_BFLOAT16;
  const int64_t vocabulary_size = is_float && logits.rank > 0 ? logits.max_dims[logits.rank - 1] : 0;
  if (vocabulary_size < 1 || vocabulary_size > LARGEST_VOCABULARY) {
    return xgr_fail(error, XGR_UNSUPPORTED, "its first output must be logits, of float32, float16 or bfloat16");
  }
  convention->vocabulary_size = (size_t)vocabulary_size;
  return XGR_OK;
}

typedef struct metadata {
  const xgr_program* program;
  xgr_instance* instance;
} metadata;

/* Gives the first `most` integers that a method without inputs returns, and leaves the rest of `values` alone.
 * `out_count` is 0 if there is no such method. */
static xgr_status read_integers(metadata source, const char* name, int64_t* values, size_t most, size_t* out_count,
                                xgr_error* error) {
  const xgr_method* method = method_named(source.program, name);
  *out_count = 0;
  if (method == NULL || xgr_method_input_count(method) > 0) {
    return XGR_OK;
  }
  XGR_TRY(xgr_instance_run(source.instance, method, NULL, 0, error));
  for (size_t i = 0; i < xgr_method_output_count(method); i++) {
    xgr_tensor output;
    XGR_TRY(xgr_instance_output(source.instance, method, i, &output, error));
    const size_t count = output.dtype == XGR_INT64 ? xgr_min_size(output.size / sizeof *values, most - *out_count) : 0;
    if (count > 0) {
      memcpy(values + *out_count, output.data, count * sizeof *values);
      *out_count += count;
    }
  }
  return XGR_OK;
}

/* The same from the first of two names that gives any. */
static xgr_status read_either(metadata source, const char* name, const char* other_name, int64_t* values, size_t most,
                              size_t* out_count, xgr_error* error) {
  XGR_TRY(read_integers(source, name, values, most, out_count, error));
  return *out_count > 0 ? XGR_OK : read_integers(source, other_name, values, most, out_count, error);
}

static xgr_status read_tokens(metadata source, xgr_convention* convention, xgr_error* error) {
  xgr_end_tokens* ends = &convention->end_tokens;
  size_t count = 0;
  convention->start_token = -1;
  XGR_TRY(read_either(source, "decoder_start_token_id", "get_bos_id", &convention->start_token, 1, &count, error));
  return read_either(source, "get_eos_ids", "get_eos_id", ends->items, XGR_MOST_END_TOKENS, &ends->count, error);
}

static size_t limited(size_t length, size_t limit_or_0) {
  return limit_or_0 > 0 ? xgr_min_size(length, limit_or_0) : length;
}

static xgr_status read_lengths(metadata source, const xgr_generator_options* options, xgr_convention* convention,
                               xgr_error* error) {
  int64_t stated = 0;
  int64_t window = 0;
  size_t count = 0;
  XGR_TRY(read_either(source, "get_max_context_len", "get_max_ctx_len", &stated, 1, &count, error));
  XGR_TRY(count == 0 ? read_integers(source, "get_max_seq_len", &stated, 1, &count, error) : XGR_OK);
  XGR_TRY(read_integers(source, "sliding_window", &window, 1, &count, error));
  const xgr_caches caches = xgr_caches_of(convention->decoder);
  size_t context = limited(caches.limit, stated > 0 ? (size_t)stated : caches.most_capacity);
  if (convention->positions != XGR_POSITIONS_NONE) {
    context = xgr_min_size(context, convention->decoder->position_limit);
  }
  convention->has_cache = caches.count > 0 || convention->positions != XGR_POSITIONS_NONE;
  convention->can_rewind =
      caches.count > 0 && convention->positions != XGR_POSITIONS_NONE && caches.least_capacity >= context;
  context = limited(convention->has_cache ? context : xgr_min_size(context, convention->chunk_length),
                    options->context_length);
  if (context == SIZE_MAX) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the model does not tell the length of its context, so give one");
  }
  convention->context_length = xgr_min_size(context, LONGEST_CONTEXT);
  const size_t wanted =
      limited(options->chunk_length > 0 ? options->chunk_length : DEFAULT_CHUNK_LENGTH, (size_t)xgr_max_int(window, 0));
  convention->chunk_length =
      limited(xgr_min_size(convention->chunk_length, convention->context_length), convention->has_cache ? wanted : 0);
  return XGR_OK;
}

xgr_status xgr_convention_find(const xgr_program* program, xgr_instance* instance, const xgr_generator_options* options,
                               xgr_convention* out_convention, xgr_error* error) {
  XGR_TRY(find_methods(program, options->method, out_convention, error));
  const char* name = xgr_method_name(out_convention->decoder);
  XGR_TRY_IN(read_inputs(out_convention, error), error, "method %.200s is no language model", name);
  XGR_TRY_IN(read_output(out_convention, error), error, "method %.200s is no language model", name);
  const metadata source = {program, instance};
  XGR_TRY(read_tokens(source, out_convention, error));
  return read_lengths(source, options, out_convention, error);
}
