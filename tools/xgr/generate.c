/* xgr generate: continues token ids. */
#include <inttypes.h>

#include "inputs.h"
#include "progress.h"
#include "report.h"
#include "session.h"

typedef struct token_printer {
  bool json;
  size_t count;
  double start_time, first_time, last_time;
} token_printer;

static bool print_token(void* context, int64_t token) {
  token_printer* printer = context;
  printer->last_time = now_in_seconds();
  if (printer->count++ == 0) {
    printer->first_time = printer->last_time;
    printf("%s%" PRId64, printer->json ? "{\"tokens\": [" : "", token);
  } else {
    printf("%s%" PRId64, printer->json ? ", " : ",", token);
  }
  return fflush(stdout) == 0;
}

static void print_summary(const token_printer* printer, const xgr_generator_info* info, const char* stop,
                          uint64_t seed) {
  const double prefill = (double)info->prompt_count / (printer->first_time - printer->start_time);
  const double decode =
      printer->count > 1 ? (double)(printer->count - 1) / (printer->last_time - printer->first_time) : 0;
  if (printer->json) {
    printf("], \"stop\": \"%s\", \"seed\": %" PRIu64
           ", \"prompt_tokens\": %zu, \"first_token_ms\": %.3f, "
           "\"prefill_tokens_per_second\": %.1f, \"decode_tokens_per_second\": %.1f}\n",
           stop, seed, info->prompt_count, 1e3 * (printer->first_time - printer->start_time), prefill, decode);
  } else {
    putchar('\n');
    report("prefill of %zu tokens at %.1f a second, then %zu new at %.1f", info->prompt_count, prefill, printer->count,
           decode);
  }
}

static const char* name_of_stop(xgr_status status, xgr_stop stop, const xgr_generator_info* info) {
  if (status != XGR_OK) {
    return info->token_count > info->context_length ? "context_full" : "error";
  }
  return stop == XGR_STOP_END_TOKEN ? "end_token" : "length";
}

static bool encode(xgr_generator* generator, const xgr_method* encoder, const call_arguments* call) {
  if (encoder == NULL) {
    return call->input_count == 0 || FAIL("--input is for an encoder, and the model has none");
  }
  input_set inputs = {0};
  xgr_error error;
  const bool ok = inputs_read(encoder, call, &inputs) &&
                  succeeded(xgr_generator_encode(generator, inputs.tensors, inputs.count, &error), &error);
  inputs_free(&inputs);
  return ok;
}

/* A drawn seed is short, so that any reader of JSON keeps it whole. */
static bool draw_seed(uint64_t* out_seed) {
  uint32_t seed = 0;
  const bool ok = draw_random_bits(&seed) || FAIL("the system gives no random seed; use --seed");
  *out_seed = seed;
  return ok;
}

static bool generate(xgr_generator* generator, const arguments* parsed) {
  xgr_generator_info info = {.struct_size = sizeof info};
  xgr_generation generation = parsed->generation;
  (void)xgr_generator_describe(generator, &info, NULL);
  if (!encode(generator, info.encoder, &parsed->calls[0]) ||
      (generation.temperature > 0 && !parsed->has_seed && !draw_seed(&generation.seed))) {
    return false;
  }
  progress_line line;
  generation.struct_size = sizeof generation;
  generation.progress = progress_line_start(&line, "Reading the prompt");
  token_printer printer = {.json = parsed->json, .start_time = now_in_seconds()};
  xgr_stop stop = XGR_STOP_NONE;
  xgr_error error;
  const xgr_status status = xgr_generate(generator, &generation, print_token, &printer, &stop, &error);
  progress_line_erase(&line);
  (void)xgr_generator_describe(generator, &info, NULL);
  if (printer.count > 0) {
    print_summary(&printer, &info, name_of_stop(status, stop, &info), generation.seed);
  }
  return succeeded(status, &error);
}

bool generate_command(const session* opened, const arguments* parsed) {
  xgr_generator* generator = NULL;
  const bool ok = create_generator(opened->program, parsed, &generator) && generate(generator, parsed);
  xgr_generator_destroy(generator);
  return ok;
}
