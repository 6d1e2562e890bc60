/* Adds an operator to xgr, and prints what a model that calls it makes of a short sequence: lstm MODEL.pte
 *
 *   mylib::lstm.out(Tensor x, Tensor weight, Tensor? bias, *, Tensor(a!) y, Tensor(b!) cell)
 *
 * x is [steps, width], and weight is [4 * hidden, width + hidden] with PyTorch's order of gates. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "xgr/operator.h"
#include "xgr/program.h"

enum { X, WEIGHT, BIAS, ARGUMENTS };
enum { Y, CELL, OUTPUTS };

static bool is_float(const xgr_operator_argument* argument, size_t rank) {
  return argument->kind == XGR_ARGUMENT_TENSOR && argument->tensor.dtype == XGR_FLOAT32 &&
         argument->tensor.rank == rank;
}

/* The kernel relies on these checks, since a file can call the operator with anything. */
static bool fits(const xgr_operator_call* call) {
  const xgr_operator_argument* in = call->arguments;
  const xgr_operator_output* out = call->outputs;
  if (call->argument_count != ARGUMENTS || call->output_count != OUTPUTS || !is_float(&in[X], 2) ||
      !is_float(&in[WEIGHT], 2)) {
    return false;
  }
  const int64_t* weight = in[WEIGHT].tensor.dims;
  return weight[0] == 4 * (weight[1] - in[X].tensor.dims[1]) &&
         (in[BIAS].kind == XGR_ARGUMENT_NONE || (is_float(&in[BIAS], 1) && in[BIAS].tensor.dims[0] == weight[0])) &&
         out[Y].dtype == XGR_FLOAT32 && out[Y].rank == 2 && out[CELL].dtype == XGR_FLOAT32 && out[CELL].rank == 1;
}

static xgr_status lstm_shape(const xgr_operator_call* call, xgr_error* error) {
  if (!fits(call)) {
    snprintf(error->message, sizeof error->message, "its arguments are not those of a float32 LSTM");
    return XGR_INVALID_ARGUMENT;
  }
  call->outputs[Y].dims[0] = call->arguments[X].tensor.dims[0];
  call->outputs[Y].dims[1] = call->outputs[CELL].dims[0] = call->arguments[WEIGHT].tensor.dims[0] / 4;
  return XGR_OK;
}

static float dot(const float* a, const float* b, int64_t count) {
  float sum = 0;
  for (int64_t i = 0; i < count; i++) {
    sum += a[i] * b[i];
  }
  return sum;
}

static float sigmoid(float x) { return 1 / (1 + expf(-x)); }

static xgr_status lstm_kernel(const xgr_operator_call* call, xgr_error* error) {
  (void)error;
  const float* x = call->arguments[X].tensor.data;
  const float* weight = call->arguments[WEIGHT].tensor.data;
  const float* bias = call->arguments[BIAS].tensor.data;
  float* y = call->outputs[Y].data;
  float* cell = call->outputs[CELL].data;
  const int64_t width = call->arguments[X].tensor.dims[1];
  const int64_t hidden = call->outputs[Y].dims[1];
  memset(cell, 0, call->outputs[CELL].size);
  for (int64_t step = 0; step < call->outputs[Y].dims[0]; step++, x += width, y += hidden) {
    for (int64_t unit = 0; unit < hidden; unit++) {
      float gates[4];
      for (int64_t gate = 0, row = unit; gate < 4; gate++, row += hidden) {
        const float* own = weight + row * (width + hidden);
        gates[gate] =
            (bias != NULL ? bias[row] : 0) + dot(own, x, width) + (step > 0 ? dot(own + width, y - hidden, hidden) : 0);
      }
      cell[unit] = sigmoid(gates[1]) * cell[unit] + sigmoid(gates[0]) * tanhf(gates[2]);
      y[unit] = sigmoid(gates[3]) * tanhf(cell[unit]);
    }
  }
  return XGR_OK;
}

int main(int argc, char** argv) {
  const xgr_operator lstm = {
      .struct_size = sizeof lstm, .name = "mylib::lstm.out", .shape = lstm_shape, .kernel = lstm_kernel};
  const xgr_program_options options = {.struct_size = sizeof options, .operators = &lstm, .operator_count = 1};

  float sequence[4 * 3];
  for (size_t i = 0; i < sizeof sequence / sizeof sequence[0]; i++) {
    sequence[i] = sinf((float)i);
  }
  const xgr_tensor input = {XGR_FLOAT32, 2, (const int64_t[]){4, 3}, NULL, sequence, sizeof sequence};

  xgr_program* program = NULL;
  xgr_instance* instance = NULL;
  xgr_tensor y = {0};
  xgr_error error = {"usage: lstm MODEL.pte"};
  const bool ok = argc == 2 && xgr_program_load_file(argv[1], &options, &program, &error) == XGR_OK &&
                  xgr_instance_create(program, NULL, &instance, &error) == XGR_OK &&
                  xgr_instance_run(instance, xgr_program_method(program, 0), &input, 1, &error) == XGR_OK &&
                  xgr_instance_output(instance, xgr_program_method(program, 0), 0, &y, &error) == XGR_OK;
  for (size_t i = 0; y.dtype == XGR_FLOAT32 && i < y.size / sizeof(float); i++) {
    printf("%.4f\n", ((const float*)y.data)[i]);
  }
  fprintf(stderr, "%s\n", ok ? "done" : error.message);
  xgr_instance_destroy(instance);
  xgr_program_destroy(program);
  return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
