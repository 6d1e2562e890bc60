/* Runs a model's first method on one float32 input of ones, and prints its first output: minimal MODEL.pte */
#include <stdio.h>
#include <stdlib.h>

#include "xgr/program.h"

int main(int argc, char** argv) {
  xgr_program* program = NULL;
  xgr_instance* instance = NULL;
  xgr_port_info port = {.struct_size = sizeof port};
  xgr_error error = {"usage: minimal MODEL.pte"};
  bool ok = argc == 2 && xgr_program_load_file(argv[1], NULL, &program, &error) == XGR_OK &&
            xgr_instance_create(program, NULL, &instance, &error) == XGR_OK;
  const xgr_method* method = xgr_program_method(program, 0);
  ok = ok && xgr_method_input_info(method, 0, &port, &error) == XGR_OK;

  size_t count = 1;
  for (size_t i = 0; i < port.rank; i++) {
    count *= (size_t)port.max_dims[i];
  }
  float* ones = calloc(count, sizeof *ones);
  for (size_t i = 0; ones != NULL && i < count; i++) {
    ones[i] = 1;
  }
  const xgr_tensor input = {XGR_FLOAT32, port.rank, port.max_dims, NULL, ones, count * sizeof *ones};
  xgr_tensor output = {0};
  ok = ok && xgr_instance_run(instance, method, &input, 1, &error) == XGR_OK &&
       xgr_instance_output(instance, method, 0, &output, &error) == XGR_OK;

  for (size_t i = 0; output.dtype == XGR_FLOAT32 && i < output.size / sizeof(float); i++) {
    printf("%.4f\n", ((const float*)output.data)[i]);
  }
  fprintf(stderr, "%s\n", ok ? "done" : error.message);
  free(ones);
  xgr_instance_destroy(instance);
  xgr_program_destroy(program);
  return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
