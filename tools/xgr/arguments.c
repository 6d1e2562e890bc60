#include "arguments.h"

#include <errno.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"

static const double default_seconds = 2;
enum { MOST_CALLERS = 1024 };

static call_arguments* current_call(arguments* parsed) { return &parsed->calls[parsed->call_count - 1]; }

static bool set_once(const char** field, const char* flag_name, const char* value) {
  if (*field != NULL) {
    return FAIL("%s is given twice for one call", flag_name);
  }
  *field = value;
  return true;
}

static bool take_data(arguments* parsed, char* value) {
  parsed->data[parsed->data_count++].path = value;
  return true;
}

static bool take_option(arguments* parsed, char* value) {
  char* equals = strchr(value, '=');
  if (equals == NULL) {
    return FAIL("--option takes KEY=VALUE or METHOD:KEY=VALUE, not '%s'", value);
  }
  *equals = '\0';
  char* colon = strrchr(value, ':');
  if (colon != NULL) {
    *colon = '\0';
  }
  xgr_option* option = &parsed->options[parsed->option_count++];
  xgr_error error;
  if (!succeeded(xgr_option_parse(colon != NULL ? colon + 1 : value, equals + 1, option, &error), &error)) {
    return false;
  }
  option->method = colon != NULL ? value : NULL;
  return colon != value || FAIL("--option lacks a method's name before its ':'");
}

static bool take_count(const char* flag_name, const char* value, long least, long most, size_t* out_count) {
  char* end = NULL;
  errno = 0;
  const long count = strtol(value, &end, 10);
  *out_count = (size_t)count;
  if (errno != 0 || *end != '\0' || count < least) {
    return FAIL("%s takes a whole number from %ld, not '%s'", flag_name, least, value);
  }
  return count <= most || FAIL("%s takes at most %ld, not %ld", flag_name, most, count);
}

static bool take_threads(arguments* parsed, char* value) {
  return take_count("--threads", value, 1, LONG_MAX, &parsed->thread_count);
}
static bool take_arena_limit(arguments* parsed, char* value) {
  return take_count("--arena-limit", value, 1, LONG_MAX, &parsed->arena_limit);
}
static bool take_callers(arguments* parsed, char* value) {
  return take_count("--callers", value, 1, MOST_CALLERS, &parsed->caller_count);
}
static bool take_prefill(arguments* parsed, char* value) {
  return take_count("--prefill", value, 0, INT32_MAX, &parsed->prefill);
}
static bool take_decode(arguments* parsed, char* value) {
  return take_count("--decode", value, 0, INT32_MAX, &parsed->decode);
}
static bool take_depth(arguments* parsed, char* value) {
  return take_count("--depth", value, 0, INT32_MAX, &parsed->depth);
}

static bool take_hold(arguments* parsed, char* value) {
  size_t index = 0;
  const bool ok = take_count("--hold", value, 0, 63, &index);
  parsed->held_inputs |= ok ? UINT64_C(1) << index : 0;
  return ok;
}

static bool take_method(arguments* parsed, char* value) {
  return set_once(&current_call(parsed)->method, "--method", value);
}

static bool take_input(arguments* parsed, char* value) {
  call_arguments* call = current_call(parsed);
  call->inputs[call->input_count++] = value;
  return true;
}

static bool take_output_dir(arguments* parsed, char* value) {
  return set_once(&current_call(parsed)->output_dir, "--output-dir", value);
}

/* All calls' inputs lie in one array, each call's after the last one's. */
static void start_call(arguments* parsed) {
  const call_arguments* last = current_call(parsed);
  parsed->calls[parsed->call_count++].inputs = last->inputs + last->input_count;
}

static bool take_seconds(arguments* parsed, char* value) {
  char* end = NULL;
  parsed->seconds = strtod(value, &end);
  return (*end == '\0' && isfinite(parsed->seconds) && parsed->seconds >= 0) ||
         FAIL("--seconds takes a number from 0, not '%s'", value);
}

static bool take_trace(arguments* parsed, char* value) { return set_once(&parsed->trace, "--trace", value); }
static bool take_graph(arguments* parsed, char* value) { return set_once(&parsed->graph, "--graph", value); }
static bool take_html(arguments* parsed, char* value) { return set_once(&parsed->html, "--html", value); }

/* Ids with commas between them, or "none". */
static bool take_ids(const char* flag_name, const char* value, const int64_t** out_ids, size_t* out_count) {
  if (*out_ids != NULL) {
    return FAIL("%s is given twice", flag_name);
  }
  int64_t* ids = calloc(strlen(value), sizeof *ids);
  *out_ids = ids;
  if (ids == NULL || strcmp(value, "none") == 0) {
    return ids != NULL || OUT_OF_MEMORY();
  }
  for (char *next = (char*)value, *end = NULL; end == NULL || *end != '\0'; next = end + 1) {
    errno = 0;
    ids[(*out_count)++] = strtoll(next, &end, 10);
    if (errno != 0 || end == next || (*end != ',' && *end != '\0')) {
      return FAIL("%s takes whole numbers with commas between them, not '%s'", flag_name, value);
    }
  }
  return true;
}

static bool take_real(const char* flag_name, const char* value, float least, float most, const char* range,
                      float* out_real) {
  char* end = NULL;
  *out_real = strtof(value, &end);
  return (*end == '\0' && *out_real >= least && *out_real <= most) ||
         FAIL("%s takes a number %s, not '%s'", flag_name, range, value);
}

static bool take_tokens(arguments* parsed, char* value) {
  return take_ids("--tokens", value, &parsed->generation.prompt, &parsed->generation.prompt_count);
}
static bool take_end_tokens(arguments* parsed, char* value) {
  return take_ids("--end-tokens", value, &parsed->generation.end_tokens, &parsed->generation.end_token_count);
}
static bool take_max_new(arguments* parsed, char* value) {
  return take_count("--max-new", value, 1, LONG_MAX, &parsed->generation.max_new);
}
static bool take_context(arguments* parsed, char* value) {
  return take_count("--context", value, 1, LONG_MAX, &parsed->context_length);
}
static bool take_top_k(arguments* parsed, char* value) {
  return take_count("--top-k", value, 0, LONG_MAX, &parsed->generation.top_k);
}
static bool take_temperature(arguments* parsed, char* value) {
  return take_real("--temperature", value, 0, FLT_MAX, "from 0", &parsed->generation.temperature);
}
static bool take_top_p(arguments* parsed, char* value) {
  return take_real("--top-p", value, FLT_MIN, 1, "above 0 and up to 1", &parsed->generation.top_p);
}
static bool take_min_p(arguments* parsed, char* value) {
  return take_real("--min-p", value, 0, 1, "from 0 to 1", &parsed->generation.min_p);
}
static bool take_penalty(arguments* parsed, char* value) {
  return take_real("--repetition-penalty", value, FLT_MIN, FLT_MAX, "above 0", &parsed->generation.repetition_penalty);
}

static bool take_seed(arguments* parsed, char* value) {
  size_t seed = 0;
  parsed->has_seed = take_count("--seed", value, 0, LONG_MAX, &seed);
  parsed->generation.seed = seed;
  return parsed->has_seed;
}

static bool refuse_text(arguments* parsed, char* value) { /* NOLINT(readability-non-const-parameter) */
  (void)parsed;
  (void)value;
  return FAIL(TEXT_NEEDS_PYTHON);
}

static void choose_profile(arguments* parsed) { parsed->profile = true; }
static void choose_graphviz(arguments* parsed) { parsed->graphviz = true; }
static void choose_all(arguments* parsed) { parsed->all = true; }
static void choose_json(arguments* parsed) { parsed->json = true; }
static void choose_help(arguments* parsed) { parsed->help = true; }

/* Has `take` if it has a value, and `set` if not. */
typedef struct flag {
  const char* name;
  unsigned bit; /* 0: every subcommand takes it. */
  bool (*take)(arguments* parsed, char* value);
  void (*set)(arguments* parsed);
} flag;

static const flag flags[] = {
    {"--data", FLAG_DATA, take_data, NULL},
    {"--option", FLAG_OPTION, take_option, NULL},
    {"--threads", FLAG_THREADS, take_threads, NULL},
    {"--arena-limit", FLAG_ARENA_LIMIT, take_arena_limit, NULL},
    {"--callers", FLAG_CALLERS, take_callers, NULL},
    {"--method", FLAG_METHOD, take_method, NULL},
    {"--input", FLAG_INPUT, take_input, NULL},
    {"--output-dir", FLAG_OUTPUT_DIR, take_output_dir, NULL},
    {"--seconds", FLAG_SECONDS, take_seconds, NULL},
    {"--hold", FLAG_HOLD, take_hold, NULL},
    {"--prefill", FLAG_TOKENS, take_prefill, NULL},
    {"--decode", FLAG_TOKENS, take_decode, NULL},
    {"--depth", FLAG_TOKENS, take_depth, NULL},
    {"--tokens", FLAG_GENERATION, take_tokens, NULL},
    {"--end-tokens", FLAG_GENERATION, take_end_tokens, NULL},
    {"--max-new", FLAG_GENERATION, take_max_new, NULL},
    {"--context", FLAG_GENERATION, take_context, NULL},
    {"--temperature", FLAG_GENERATION, take_temperature, NULL},
    {"--top-k", FLAG_GENERATION, take_top_k, NULL},
    {"--top-p", FLAG_GENERATION, take_top_p, NULL},
    {"--min-p", FLAG_GENERATION, take_min_p, NULL},
    {"--repetition-penalty", FLAG_GENERATION, take_penalty, NULL},
    {"--seed", FLAG_GENERATION, take_seed, NULL},
    {"--tokenizer", FLAG_GENERATION, refuse_text, NULL},
    {"--prompt", FLAG_GENERATION, refuse_text, NULL},
    {"--trace", FLAG_TRACE, take_trace, NULL},
    {"--graph", FLAG_GRAPH, take_graph, NULL},
    {"--graphviz", FLAG_GRAPH, NULL, choose_graphviz},
    {"--html", FLAG_HTML, take_html, NULL},
    {"--profile", FLAG_HTML, NULL, choose_profile},
    {"--then", FLAG_THEN, NULL, start_call},
    {"--all", FLAG_ALL, NULL, choose_all},
    {"--json", FLAG_JSON, NULL, choose_json},
    {"--help", 0, NULL, choose_help},
    {"-h", 0, NULL, choose_help},
};

typedef struct parser {
  const char* subcommand;
  unsigned allowed_flags;
  char** next;
  char** end;
} parser;

static const flag* find_flag(const parser* state, const char* name) {
  for (size_t i = 0; i < sizeof flags / sizeof flags[0]; i++) {
    if (strcmp(flags[i].name, name) == 0 && (flags[i].bit & ~state->allowed_flags) == 0) {
      return &flags[i];
    }
  }
  return NULL;
}

/* Takes "--flag", "--flag VALUE" or "--flag=VALUE". */
static bool parse_flag(parser* state, char* word, arguments* parsed) {
  char* value = strchr(word, '=');
  if (value != NULL) {
    *value++ = '\0';
  }
  const flag* found = find_flag(state, word);
  if (found == NULL) {
    return FAIL("%s has no flag %s", state->subcommand, word);
  }
  if (found->take == NULL) {
    found->set(parsed);
    return value == NULL || FAIL("%s takes no value", word);
  }
  if (value == NULL && state->next != state->end && strncmp(*state->next, "--", 2) != 0) {
    value = *state->next++;
  }
  return value != NULL && *value != '\0' ? found->take(parsed, value) : FAIL("%s needs a value", word);
}

static bool flags_agree(const parser* state, const arguments* parsed) {
  const bool has_inputs = parsed->calls[0].input_count > 0;
  if (parsed->depth > 0 && !asks_for_tokens(parsed)) {
    return FAIL("--depth needs --prefill or --decode");
  }
  if (asks_for_tokens(parsed) && (has_inputs || parsed->held_inputs != 0)) {
    return FAIL("--prefill and --decode make their own inputs, and take no --input or --hold");
  }
  if (asks_for_tokens(parsed) && parsed->caller_count > 1) {
    return FAIL("--prefill and --decode time one caller, and take no --callers");
  }
  if ((state->allowed_flags & FLAG_HTML) != 0 && parsed->html == NULL && (has_inputs || parsed->profile)) {
    return FAIL("--input and --profile need --html");
  }
  return parsed->all + parsed->json + (parsed->graph != NULL) + (parsed->html != NULL) <= 1 ||
         FAIL("give only one of --all, --json, --graph and --html");
}

static bool parse_words(parser* state, arguments* parsed) {
  while (state->next != state->end && !parsed->help) {
    char* word = *state->next++;
    if (word[0] == '-') {
      if (!parse_flag(state, word, parsed)) {
        return false;
      }
    } else if (parsed->model == NULL) {
      parsed->model = word;
    } else {
      return FAIL("%s takes one model, but '%s' follows '%s'", state->subcommand, word, parsed->model);
    }
  }
  if (parsed->graphviz && parsed->graph == NULL) {
    parsed->graph = "planned";
  }
  return flags_agree(state, parsed) &&
         (parsed->help || parsed->model != NULL || FAIL("%s needs a model: a .pte or .ptn file", state->subcommand));
}

int arguments_parse(const char* subcommand, unsigned allowed_flags, char** words, size_t word_count, arguments* out) {
  const size_t most = word_count + 1;
  *out = (arguments){.data = calloc(most, sizeof *out->data),
                     .options = calloc(most, sizeof *out->options),
                     .calls = calloc(most, sizeof *out->calls),
                     .call_count = 1,
                     .caller_count = 1,
                     .seconds = default_seconds};
  if (out->calls != NULL) {
    out->calls[0].inputs = calloc(most, sizeof *out->calls[0].inputs);
  }
  if (out->data == NULL || out->options == NULL || out->calls == NULL || out->calls[0].inputs == NULL) {
    report("out of memory");
    return EXIT_REFUSED;
  }
  parser state = {subcommand, allowed_flags, words, words + word_count};
  return parse_words(&state, out) ? EXIT_SUCCESS : EXIT_USAGE;
}

void arguments_free(arguments* parsed) {
  if (parsed->calls != NULL) {
    free(parsed->calls[0].inputs);
  }
  free((void*)parsed->generation.prompt);
  free((void*)parsed->generation.end_tokens);
  free(parsed->calls);
  free(parsed->options);
  free(parsed->data);
}
