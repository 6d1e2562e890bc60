/* xgr bench --prefill and --decode: times a generator, which picks the likeliest tokens and never ends. */
#include <stdlib.h>

#include "figures.h"
#include "report.h"

typedef struct token_bench {
  const arguments* parsed;
  xgr_generator* generator;
  int64_t* prompt;
  size_t prompt_count;
  timings prefills, decodes; /* Of one token each. */
} token_bench;

static bool take_tokens(const token_bench* bench, size_t count) {
  xgr_error error;
  for (size_t i = 0; i < count; i++) {
    if (!succeeded(xgr_generator_next(bench->generator, &(int64_t){0}, &(xgr_stop){0}, &error), &error)) {
      return false;
    }
  }
  return true;
}

/* A turn's prompt leaves the last one's at the depth, so the generator keeps what is before that, if it can. */
static bool take_turn(token_bench* bench) {
  const arguments* parsed = bench->parsed;
  if (parsed->prefill > 0) {
    bench->prompt[parsed->depth] ^= 1;
  }
  const xgr_generation generation = {.struct_size = sizeof generation,
                                     .prompt = bench->prompt,
                                     .prompt_count = bench->prompt_count,
                                     .max_new = parsed->decode + 1,
                                     .end_tokens = bench->prompt};
  xgr_generator_info info = {.struct_size = sizeof info};
  xgr_error error;
  const double start = now_in_seconds();
  if (!succeeded(xgr_generator_start(bench->generator, &generation, &error), &error) ||
      !take_tokens(bench, parsed->depth + parsed->prefill > 0)) {
    return false;
  }
  const double prefilled = now_in_seconds();
  if (!take_tokens(bench, parsed->decode)) {
    return false;
  }
  timings_add(&bench->decodes, (now_in_seconds() - prefilled) / fmax((double)parsed->decode, 1));
  (void)xgr_generator_describe(bench->generator, &info, NULL);
  timings_add(&bench->prefills, (prefilled - start) / (double)(info.prompt_count - info.reused_count));
  return true;
}

/* The ids are small enough for any vocabulary. */
static bool make_prompt(token_bench* bench) {
  const size_t wanted = bench->parsed->depth + bench->parsed->prefill;
  xgr_generator_info info = {.struct_size = sizeof info};
  (void)xgr_generator_describe(bench->generator, &info, NULL);
  if (wanted + bench->parsed->decode > info.context_length) {
    return FAIL("%zu tokens are asked for, but the context holds %zu", wanted + bench->parsed->decode,
                info.context_length);
  }
  bench->prompt_count = wanted > 0 ? wanted : 1;
  bench->prompt = calloc(bench->prompt_count, sizeof *bench->prompt);
  for (size_t i = 0; bench->prompt != NULL && i < bench->prompt_count; i++) {
    bench->prompt[i] = (int64_t)(i * 7 % 16);
  }
  return bench->prompt != NULL || OUT_OF_MEMORY();
}

static double rate(size_t tokens, timings* times) { return tokens > 0 ? 1 / timings_median(times) : NAN; }

/* The first turn fills the depth, and is not counted. */
static bool time_turns(const session* opened, token_bench* bench) {
  const arguments* parsed = bench->parsed;
  bool ok = take_turn(bench);
  const double first = bench->prefills.best * (double)bench->prompt_count;
  bench->prefills = bench->decodes = NO_TIMINGS;
  for (const double end = now_in_seconds() + parsed->seconds;
       ok && (bench->decodes.runs < FEWEST_RUNS || now_in_seconds() < end);) {
    ok = take_turn(bench);
  }
  xgr_memory_info memory = {.struct_size = sizeof memory};
  xgr_error error;
  if (!ok || !succeeded(xgr_generator_memory(bench->generator, &memory, &error), &error)) {
    return false;
  }
  const figure figures[] = {
      {"first_token_ms", "first token", " ms", 1, parsed->depth + parsed->prefill > 0 ? first * 1e3 : NAN},
      {"prefill_tokens_per_second", "prefill", " tokens/s", 1, rate(parsed->prefill, &bench->prefills)},
      {"decode_tokens_per_second", "decode", " tokens/s", 1, rate(parsed->decode, &bench->decodes)},
      {"runs", "timed runs", "", 0, (double)bench->decodes.runs},
  };
  print_figures(opened, &memory, figures, sizeof figures / sizeof figures[0], parsed->json);
  return true;
}

bool bench_tokens_command(const session* opened, const arguments* parsed) {
  token_bench bench = {.parsed = parsed, .prefills = NO_TIMINGS, .decodes = NO_TIMINGS};
  const bool ok =
      create_generator(opened->program, parsed, &bench.generator) && make_prompt(&bench) && time_turns(opened, &bench);
  xgr_generator_destroy(bench.generator);
  free(bench.prompt);
  return ok;
}
