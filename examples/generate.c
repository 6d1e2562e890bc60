/* Continues a sequence of token ids greedily, and prints the new ids: generate MODEL.pte COUNT ID...
 * The model is a language model with a cache, from ExecuTorch's export_llm or from optimum-executorch. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "xgr/program.h"

typedef struct model {
  xgr_program* program;
  xgr_instance* instance;
  const xgr_method* forward;
  xgr_port_info tokens, positions;
  xgr_error error;
} model;

static bool open_model(const char* path, model* m) {
  m->tokens.struct_size = m->positions.struct_size = sizeof(xgr_port_info);
  return xgr_program_load_file(path, NULL, &m->program, &m->error) == XGR_OK &&
         xgr_instance_create(m->program, NULL, &m->instance, &m->error) == XGR_OK &&
         xgr_program_find_method(m->program, "forward", &m->forward, &m->error) == XGR_OK &&
         xgr_method_input_info(m->forward, 0, &m->tokens, &m->error) == XGR_OK &&
         xgr_method_input_info(m->forward, 1, &m->positions, &m->error) == XGR_OK;
}

/* The last row of logits is the next token's. */
static int64_t likeliest(const xgr_tensor* logits) {
  const int64_t vocabulary = logits->dims[logits->rank - 1];
  const float* row = (const float*)logits->data + logits->size / sizeof(float) - vocabulary;
  int64_t best = 0;
  for (int64_t id = 1; id < vocabulary; id++) {
    best = row[id] > row[best] ? id : best;
  }
  return best;
}

/* Feeds `count` tokens, and gives the likeliest next one. export_llm takes the first position alone. */
static bool feed(model* m, const int64_t* tokens, const int64_t* positions, int64_t count, int64_t* out_next) {
  const int64_t dims[] = {1, count};
  const size_t size = (size_t)count * sizeof(int64_t);
  const bool takes_each_position = m->positions.rank == 1 && m->positions.max_dims[0] != 1;
  const xgr_tensor inputs[] = {{XGR_INT64, 2, dims, NULL, tokens, size},
                               {XGR_INT64, 1, dims + takes_each_position, NULL, positions, size}};
  xgr_tensor logits;
  if (xgr_instance_run(m->instance, m->forward, inputs, 2, &m->error) != XGR_OK ||
      xgr_instance_output(m->instance, m->forward, 0, &logits, &m->error) != XGR_OK) {
    return false;
  }
  if (logits.dtype != XGR_FLOAT32 || logits.rank == 0 || logits.size == 0) {
    m->error = (xgr_error){"the model's first output is not float32 logits"};
    return false;
  }
  *out_next = likeliest(&logits);
  return true;
}

/* The prompt goes in as many tokens at a time as the model takes. */
static bool generate(model* m, int64_t* tokens, const int64_t* positions, int64_t given, int64_t total) {
  const int64_t most = m->tokens.rank == 2 && m->tokens.max_dims[1] > 0 ? m->tokens.max_dims[1] : given;
  for (int64_t fed = 0, known = given; known < total;) {
    const int64_t count = known - fed < most ? known - fed : most;
    if (!feed(m, tokens + fed, positions + fed, count, &tokens[known])) {
      return false;
    }
    fed += count;
    if (fed == known) {
      printf("%" PRId64 "\n", tokens[known++]);
    }
  }
  return true;
}

int main(int argc, char** argv) {
  model m = {.error = {"usage: generate MODEL.pte COUNT ID..."}};
  const int64_t given = argc - 3;
  const int64_t count = given > 0 ? strtol(argv[2], NULL, 10) : 0;
  int64_t* tokens = count > 0 && count < INT32_MAX ? calloc(2 * (size_t)(given + count), sizeof *tokens) : NULL;
  int64_t* positions = tokens != NULL ? tokens + given + count : NULL;
  for (int64_t i = 0; tokens != NULL && i < given + count; i++) {
    tokens[i] = i < given ? strtoll(argv[3 + i], NULL, 10) : 0;
    positions[i] = i;
  }
  const bool ok = tokens != NULL && open_model(argv[1], &m) && generate(&m, tokens, positions, given, given + count);
  if (!ok) {
    fprintf(stderr, "%s\n", m.error.message);
  }
  free(tokens);
  xgr_instance_destroy(m.instance);
  xgr_program_destroy(m.program);
  return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
