/* Continues a sequence of token ids greedily, and prints the new ids: generate MODEL.pte COUNT ID... */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "xgr/generate.h"

static bool print_token(void* stream, int64_t token) { return fprintf(stream, "%" PRId64 "\n", token) > 0; }

int main(int argc, char** argv) {
  int64_t* prompt = calloc((size_t)argc, sizeof *prompt);
  xgr_generation generation = {.struct_size = sizeof generation, .prompt = prompt};
  for (int i = 3; prompt != NULL && i < argc; i++) {
    prompt[generation.prompt_count++] = strtoll(argv[i], NULL, 10);
  }
  generation.max_new = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;

  xgr_program* program = NULL;
  xgr_generator* generator = NULL;
  xgr_error error = {"usage: generate MODEL.pte COUNT ID..."};
  const bool ok = generation.prompt_count > 0 && xgr_program_load_file(argv[1], NULL, &program, &error) == XGR_OK &&
                  xgr_generator_create(program, NULL, &generator, &error) == XGR_OK &&
                  xgr_generate(generator, &generation, print_token, stdout, NULL, &error) == XGR_OK;
  if (!ok) {
    fprintf(stderr, "%s\n", error.message);
  }
  xgr_generator_destroy(generator);
  xgr_program_destroy(program);
  free(prompt);
  return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
