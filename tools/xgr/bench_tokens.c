/* xgr bench --prefill and --decode: times a language model with a cache, under either exporter's convention. */
#include <stdlib.h>

#include "figures.h"
#include "report.h"

enum { MOST_TOKENS = 128 }; /* In one call. More would take more memory, and no less time. */

typedef struct language_model {
  xgr_instance* instance;
  const xgr_method* method;
  size_t most_tokens;
  bool takes_each_position; /* Else only the first. */
} language_model;

static bool recognize(const xgr_method* method, language_model* model) {
  const bool has_two = xgr_method_input_count(method) == 2;
  const xgr_port_info tokens = has_two ? input_info(method, 0) : (xgr_port_info){0};
  const xgr_port_info positions = has_two ? input_info(method, 1) : (xgr_port_info){0};
  if (tokens.dtype != XGR_INT64 || tokens.rank != 2 || positions.dtype != XGR_INT64 || positions.rank != 1) {
    return FAIL("method %s is no language model: its inputs must be int64 tokens [1,S] and positions [1] or [S]",
                xgr_method_name(method));
  }
  model->method = method;
  model->most_tokens =
      tokens.max_dims[1] > 0 && tokens.max_dims[1] < MOST_TOKENS ? (size_t)tokens.max_dims[1] : MOST_TOKENS;
  model->takes_each_position = positions.max_dims[0] != 1;
  return true;
}

/* The ids are small enough for any vocabulary. */
static bool call_once(const language_model* model, size_t position, size_t count) {
  int64_t tokens[MOST_TOKENS];
  int64_t positions[MOST_TOKENS];
  for (size_t i = 0; i < count; i++) {
    positions[i] = (int64_t)(position + i);
    tokens[i] = positions[i] * 7 % 16;
  }
  const int64_t dims[] = {1, (int64_t)count};
  const xgr_tensor inputs[] = {{XGR_INT64, 2, dims, NULL, tokens, sizeof tokens},
                               {XGR_INT64, 1, dims + model->takes_each_position, NULL, positions, sizeof positions}};
  xgr_error error;
  return xgr_instance_run(model->instance, model->method, inputs, 2, &error) == XGR_OK ||
         FAIL("at position %zu: %s", position, error.message);
}

/* Feeds `count` tokens from `position` on, at most `step` in a call. `times` may be NULL. */
static bool feed(const language_model* model, size_t position, size_t count, size_t step, timings* times) {
  const double start = now_in_seconds();
  for (size_t done = 0; done < count; done += step) {
    if (!call_once(model, position + done, count - done < step ? count - done : step)) {
      return false;
    }
  }
  if (times != NULL) {
    timings_add(times, now_in_seconds() - start);
  }
  return true;
}

/* Each turn writes the same positions of the cache again. The first is not timed. */
static bool time_turns(const language_model* model, const arguments* parsed, timings* prefills, timings* decodes) {
  bool ok = feed(model, 0, parsed->depth + parsed->prefill, model->most_tokens, NULL) &&
            feed(model, parsed->depth + parsed->prefill, parsed->decode > 0, 1, NULL);
  for (const double end = now_in_seconds() + parsed->seconds;
       ok && (decodes->runs < FEWEST_RUNS || now_in_seconds() < end);) {
    ok = feed(model, parsed->depth, parsed->prefill, model->most_tokens, prefills) &&
         feed(model, parsed->depth + parsed->prefill, parsed->decode, 1, decodes);
  }
  return ok;
}

static double rate(size_t tokens, timings* times) { return tokens > 0 ? (double)tokens / timings_median(times) : NAN; }

bool bench_tokens_command(const session* opened, const arguments* parsed) {
  language_model model = {.instance = opened->instance};
  const xgr_method* method = NULL;
  timings prefills = NO_TIMINGS;
  timings decodes = NO_TIMINGS;
  if (!session_find_method(opened, parsed->calls[0].method, &method) || !recognize(method, &model) ||
      !time_turns(&model, parsed, &prefills, &decodes)) {
    return false;
  }
  const figure figures[] = {
      {"prefill_tokens_per_second", "prefill", " tokens/s", 1, rate(parsed->prefill, &prefills)},
      {"decode_tokens_per_second", "decode", " tokens/s", 1, rate(parsed->decode, &decodes)},
      {"runs", "timed runs", "", 0, (double)decodes.runs},
  };
  return print_figures(opened, method, figures, sizeof figures / sizeof figures[0], parsed->json);
}
