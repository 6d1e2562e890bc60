/* The xgr command. docs/command.md is its manual. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"
#include "session.h"

static const char help[] =
    "Runs PyTorch models that ExecuTorch exported for XNNPACK.\n"
    "\n"
    "Usage:\n"
    "  xgr run MODEL.pte [LOAD] CALL [--then CALL]...     make the calls in order, on one instance\n"
    "  xgr bench MODEL.pte [LOAD] CALL [--seconds S] [--hold N]... [--callers N] [--json]\n"
    "                                                     time one call, for 2 seconds by default\n"
    "  xgr bench MODEL.pte [LOAD] --prefill N --decode N [--depth N] [--seconds S] [--json]\n"
    "                                                     time a language model, in tokens a second\n"
    "  xgr profile MODEL.pte [LOAD] CALL [--seconds S] [--hold N]... [--trace FILE]\n"
    "                                                     list the steps by time; write a trace for Perfetto\n"
    "  xgr inspect MODEL.pte [LOAD] [--method NAME] [--all | --json]\n"
    "                                                     sum up each method, or list all its partitions\n"
    "  xgr inspect MODEL.pte [LOAD] [--method NAME] --graph WHEN [--graphviz]\n"
    "                                                     print the graph: decoded, a pass's name, planned or all\n"
    "  xgr inspect MODEL.pte [LOAD] [--method NAME] --html FILE [--input X.npy]... [--profile] [--seconds S]\n"
    "                                                     draw the graph, the arena and the profile on one page\n"
    "  xgr generate MODEL.pte [LOAD] --tokens 1,2,3 [SAMPLING] [--input X.npy] [--json]\n"
    "                                                     continue token ids; --input is an encoder's\n"
    "  xgr generate MODEL.pte [LOAD] --tokenizer PATH --prompt TEXT [SAMPLING] [--json]\n"
    "  xgr chat MODEL.pte [LOAD] --tokenizer PATH [--system TEXT] [SAMPLING]\n"
    "                                                     text; these two need the Python package xgr[text]\n"
    "  xgr --help | --version\n"
    "\n"
    "LOAD:\n"
    "  --data F.ptd                  a file of weights that the model needs; may be repeated\n"
    "  --threads N                   for each caller; default: the big cores; at most all that we may use\n"
    "  --arena-limit BYTES           refuse a call that needs a larger arena\n"
    "  --option [METHOD:]KEY=VALUE   for every method, or for one; may be repeated\n"
    "      use_graph_runtime         true (default), or false for the legacy compiler\n"
    "      prefer_in_tree_kernel     true (default), or false to give XNNPACK all that it can run\n"
    "      force_in_tree_kernel      true to use xgr's matrix products on any CPU\n"
    "      use_winograd              true (default), or false for smaller weights and direct arithmetic\n"
    "      lower_precision           true to let float32 linear layers round to bfloat16 where that is faster\n"
    "      quantize_inputs           true to let linear layers with 4-bit weights round their inputs to 8 bits\n"
    "      mlx_device                cpu or gpu, for what runs on MLX itself\n"
    "      optimize                  true (default), or false to rewrite and fuse nothing\n"
    "      packed_cache_path         a file that keeps the packed weights, for a faster next load\n"
    "\n"
    "CALL:\n"
    "  --method NAME                 default: forward, or the only method\n"
    "  --input X.npy                 one for each tensor input, in order; bench and profile can make them up\n"
    "  --output-dir DIR              write DIR/output_<position>.npy; without it, run prints a summary\n"
    "\n"
    "SAMPLING:\n"
    "  --max-new N, --context N      the most new tokens, and the most in all\n"
    "  --end-tokens 1,2|none         default: the model's own\n"
    "  --temperature T               default: 0, which picks the likeliest token\n"
    "  --top-k N, --top-p P, --min-p P, --repetition-penalty R, --seed N\n"
    "\n"
    "Exit status: 0 on success, 1 for a refused file or call, 2 for wrong usage.\n";

typedef struct subcommand {
  const char* name;
  unsigned flags;
  bool (*perform)(const session* opened, const arguments* parsed);
} subcommand;

static const subcommand subcommands[] = {
    {"run", FLAGS_OF_A_LOAD | FLAGS_OF_A_CALL | FLAG_THEN, run_command},
    {"bench", FLAGS_OF_A_LOAD | FLAGS_OF_A_CALL | FLAG_SECONDS | FLAG_JSON | FLAG_HOLD | FLAG_TOKENS | FLAG_CALLERS,
     bench_command},
    {"profile", FLAGS_OF_A_LOAD | FLAGS_OF_A_CALL | FLAG_SECONDS | FLAG_TRACE | FLAG_HOLD, profile_command},
    {"inspect",
     FLAGS_OF_A_LOAD | FLAG_METHOD | FLAG_ALL | FLAG_JSON | FLAG_GRAPH | FLAG_HTML | FLAG_INPUT | FLAG_SECONDS,
     inspect_command},
    {"generate", FLAGS_OF_A_LOAD | FLAG_METHOD | FLAG_INPUT | FLAG_JSON | FLAG_GENERATION, generate_command},
};

static int perform(const subcommand* chosen, char** words, size_t word_count) {
  arguments parsed;
  int status = arguments_parse(chosen->name, chosen->flags, words, word_count, &parsed);
  if (status == EXIT_SUCCESS && parsed.help) {
    fputs(help, stdout);
  } else if (status == EXIT_SUCCESS) {
    session opened;
    status = session_open(&parsed, &opened) && chosen->perform(&opened, &parsed) ? EXIT_SUCCESS : EXIT_REFUSED;
    session_close(&opened);
  }
  arguments_free(&parsed);
  return status;
}

static int dispatch(int argc, char** argv) {
  if (argc < 2) {
    report("a subcommand is needed: run, generate, chat, bench, profile or inspect");
    return EXIT_USAGE;
  }
  if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
    fputs(help, stdout);
    return EXIT_SUCCESS;
  }
  if (strcmp(argv[1], "--version") == 0) {
    printf("xgr %s\n", xgr_version());
    return EXIT_SUCCESS;
  }
  for (size_t i = 0; i < sizeof subcommands / sizeof subcommands[0]; i++) {
    if (strcmp(argv[1], subcommands[i].name) == 0) {
      return perform(&subcommands[i], argv + 2, (size_t)argc - 2);
    }
  }
  if (strcmp(argv[1], "chat") == 0) {
    report(TEXT_NEEDS_PYTHON);
  } else {
    report("there is no subcommand '%s'", argv[1]);
  }
  return EXIT_USAGE;
}

int main(int argc, char** argv) {
  const int status = dispatch(argc, argv);
  if (status == EXIT_USAGE) {
    fputs("Usage: xgr run|generate|chat|bench|profile|inspect MODEL.pte [FLAG]...; see xgr --help\n", stderr);
  }
  if (fflush(stdout) != 0 || ferror(stdout)) {
    report("cannot write to standard output: %s", strerror(errno));
    return EXIT_REFUSED;
  }
  return status;
}
