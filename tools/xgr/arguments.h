/* The command line, parsed. */
#ifndef XGR_TOOL_ARGUMENTS_H
#define XGR_TOOL_ARGUMENTS_H

#include "xgr/generate.h"

/* The flags, as bits: each subcommand says which it takes. */
enum {
  FLAG_DATA = 1U << 0,
  FLAG_OPTION = 1U << 1,
  FLAG_THREADS = 1U << 2,
  FLAG_METHOD = 1U << 3,
  FLAG_INPUT = 1U << 4,
  FLAG_OUTPUT_DIR = 1U << 5,
  FLAG_THEN = 1U << 6,
  FLAG_SECONDS = 1U << 7,
  FLAG_JSON = 1U << 8,
  FLAG_TRACE = 1U << 9,
  FLAG_GRAPH = 1U << 10,
  FLAG_HOLD = 1U << 11,
  FLAG_TOKENS = 1U << 12,
  FLAG_CALLERS = 1U << 13,
  FLAG_ARENA_LIMIT = 1U << 14,
  FLAG_HTML = 1U << 15,
  FLAG_ALL = 1U << 16,
  FLAG_GENERATION = 1U << 17,
  FLAGS_OF_A_LOAD = FLAG_DATA | FLAG_OPTION | FLAG_THREADS | FLAG_ARENA_LIMIT,
  FLAGS_OF_A_CALL = FLAG_METHOD | FLAG_INPUT | FLAG_OUTPUT_DIR
};

typedef struct call_arguments {
  const char* method; /* NULL: the default one. */
  const char** inputs;
  size_t input_count;
  const char* output_dir; /* May be NULL. */
} call_arguments;

/* The strings point into the command line. */
typedef struct arguments {
  const char* model;
  xgr_data_source* data;
  size_t data_count;
  xgr_option* options;
  size_t option_count;
  size_t thread_count; /* 0: the library's default. */
  size_t arena_limit;  /* 0: none. */
  size_t caller_count;
  call_arguments* calls; /* At least one. */
  size_t call_count;
  double seconds;
  uint64_t held_inputs;          /* Bit i: input i. */
  size_t prefill, decode, depth; /* Counts of tokens. */
  const char* trace;             /* May be NULL. */
  const char* graph;             /* The name of the snapshot to print, "all", or NULL. */
  const char* html;              /* May be NULL. */
  xgr_generation generation;     /* It owns its lists of tokens. */
  size_t context_length;
  bool has_seed;
  bool profile;
  bool graphviz;
  bool all;
  bool json;
  bool help;
} arguments;

#define TEXT_NEEDS_PYTHON "text needs the xgr command of the Python package, with its extra 'text'"

static inline bool asks_for_tokens(const arguments* parsed) { return parsed->prefill + parsed->decode > 0; }

/* Parses the words after the subcommand, cutting some of them in place. Returns an exit status, and reports the cause
 * unless that is 0. Free the result either way. */
int arguments_parse(const char* subcommand, unsigned allowed_flags, char** words, size_t word_count, arguments* out);
void arguments_free(arguments* parsed);

#endif
