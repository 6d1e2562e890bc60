/* Classifies handwritten digits with an exported CNN, once through the graph runtime and once through the legacy
 * compiler, and shows the answers and the times. Fails if a digit is misread.
 *
 *   digits digits.pte samples.txt */
#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "xgr/program.h"

enum { SIDE = 8, PIXEL_COUNT = SIDE * SIDE, MAX_PIXEL = 16, CLASS_COUNT = 10 };
enum { MAX_SAMPLES = 100, SAMPLES_PER_ROW = 5, TIMED_RUNS = 1001 };

typedef struct sample {
  int label;
  float pixels[PIXEL_COUNT];
} sample;

typedef struct answer {
  int digit;
  float probability;
} answer;

/* One setting of use_graph_runtime, and what came of it. */
typedef struct trial {
  bool use_graph_runtime;
  answer answers[MAX_SAMPLES];
  double median_run_seconds;
} trial;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Running the model. */

static xgr_status classify(xgr_instance* instance, const xgr_method* method, const sample* image, answer* out_answer,
                           xgr_error* error) {
  const int64_t dims[] = {1, 1, SIDE, SIDE};
  const xgr_tensor input = {
      .dtype = XGR_FLOAT32, .rank = 4, .dims = dims, .data = image->pixels, .size = sizeof image->pixels};
  float probabilities[CLASS_COUNT] = {0};
  const xgr_buffer output = {.data = probabilities, .size = sizeof probabilities};
  const xgr_status status = xgr_instance_run_into(instance, method, &input, 1, &output, 1, error);

  *out_answer = (answer){0};
  for (int digit = 0; digit < CLASS_COUNT; digit++) {
    if (probabilities[digit] > out_answer->probability) {
      *out_answer = (answer){digit, probabilities[digit]};
    }
  }
  return status;
}

static int compare_seconds(const void* left, const void* right) {
  const double a = *(const double*)left;
  const double b = *(const double*)right;
  return (a > b) - (a < b);
}

/* Goes round the samples many times, as one run is too short to time well. */
static xgr_status classify_all(xgr_instance* instance, const xgr_method* method, const sample* samples, size_t count,
                               trial* result, xgr_error* error) {
  double seconds[TIMED_RUNS];
  for (size_t run = 0; run < TIMED_RUNS; run++) {
    const double start = now();
    const xgr_status status = classify(instance, method, &samples[run % count], &result->answers[run % count], error);
    if (status != XGR_OK) {
      return status;
    }
    seconds[run] = now() - start;
  }
  qsort(seconds, TIMED_RUNS, sizeof seconds[0], compare_seconds);
  result->median_run_seconds = seconds[TIMED_RUNS / 2];
  return XGR_OK;
}

static xgr_status run_trial(const char* path, const sample* samples, size_t count, trial* result, xgr_error* error) {
  const xgr_option option = {.key = "use_graph_runtime", .type = XGR_OPTION_BOOL, .number = result->use_graph_runtime};
  const xgr_program_options program_options = {
      .struct_size = sizeof program_options, .options = &option, .option_count = 1};
  /* A model this small gains nothing from a second thread. */
  const xgr_instance_options instance_options = {.struct_size = sizeof instance_options, .thread_count = 1};
  xgr_program* program = NULL;
  const xgr_method* method = NULL;
  xgr_instance* instance = NULL;

  xgr_status status = xgr_program_load_file(path, &program_options, &program, error);
  if (status == XGR_OK) {
    status = xgr_program_find_method(program, "forward", &method, error);
  }
  if (status == XGR_OK) {
    status = xgr_instance_create(program, &instance_options, &instance, error);
  }
  if (status == XGR_OK) {
    status = classify_all(instance, method, samples, count, result, error);
  }
  xgr_instance_destroy(instance);
  xgr_program_destroy(program);
  return status;
}

/* Reading the samples: on each line a label, then the pixels. */

static bool parse_number(const char** cursor, long max, int* out_number) {
  char* end = NULL;
  const long number = strtol(*cursor, &end, 10);
  if (end == *cursor || number < 0 || number > max) {
    return false;
  }
  *cursor = end;
  *out_number = (int)number;
  return true;
}

static bool parse_sample(const char* line, sample* out_sample) {
  bool ok = parse_number(&line, CLASS_COUNT - 1, &out_sample->label);
  for (int i = 0; ok && i < PIXEL_COUNT; i++) {
    int pixel = 0;
    ok = parse_number(&line, MAX_PIXEL, &pixel);
    out_sample->pixels[i] = (float)pixel;
  }
  return ok;
}

/* Returns how many were read, up to MAX_SAMPLES; 0 if the file is missing or malformed. */
static size_t read_samples(const char* path, sample* samples) {
  FILE* file = fopen(path, "r");
  if (!file) {
    return 0;
  }
  size_t count = 0;
  bool ok = true;
  char line[512];
  while (ok && count < MAX_SAMPLES && fgets(line, sizeof line, file)) {
    ok = line[0] == '#' || parse_sample(line, &samples[count++]);
  }
  fclose(file);
  return ok ? count : 0;
}

/* Showing the results. */

static void draw_samples(const sample* samples, size_t first, size_t end) {
  static const char shades[MAX_PIXEL + 2] = "   ..::++**##@@@@";
  for (int y = 0; y < SIDE; y++) {
    for (size_t i = first; i < end; i++) {
      for (int x = 0; x < SIDE; x++) {
        const char shade = shades[(int)samples[i].pixels[y * SIDE + x]];
        printf("%c%c", shade, shade);
      }
    }
    printf("\n");
  }
}

static const char* trial_name(const trial* result) { return result->use_graph_runtime ? "graph" : "legacy"; }

static void print_answers(const trial* result, size_t first, size_t end) {
  for (size_t i = first; i < end; i++) {
    printf(" %-6s %d %3.0f%%  ", trial_name(result), result->answers[i].digit, 100 * result->answers[i].probability);
  }
  printf("\n");
}

static void print_samples(const sample* samples, size_t count, const trial* graph, const trial* legacy) {
  for (size_t first = 0; first < count; first += SAMPLES_PER_ROW) {
    const size_t end = first + SAMPLES_PER_ROW < count ? first + SAMPLES_PER_ROW : count;
    draw_samples(samples, first, end);
    for (size_t i = first; i < end; i++) {
      printf(" label  %-8d", samples[i].label);
    }
    printf("\n");
    print_answers(graph, first, end);
    print_answers(legacy, first, end);
    printf("\n");
  }
}

/* Returns whether every answer is right. */
static bool print_summary(const trial* result, const sample* samples, size_t count) {
  size_t right = 0;
  for (size_t i = 0; i < count; i++) {
    right += result->answers[i].digit == samples[i].label;
  }
  printf("%-6s (use_graph_runtime=%-6s %zu of %zu right, median %.1f us an image\n", trial_name(result),
         result->use_graph_runtime ? "true)" : "false)", right, count, result->median_run_seconds * 1e6);
  return right == count;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: digits MODEL.pte SAMPLES.txt\n");
    return 2;
  }
  static sample samples[MAX_SAMPLES];
  const size_t count = read_samples(argv[2], samples);
  if (count == 0) {
    fprintf(stderr, "digits: cannot read samples from %s\n", argv[2]);
    return 1;
  }

  trial graph = {.use_graph_runtime = true};
  trial legacy = {.use_graph_runtime = false};
  xgr_error error;
  if (run_trial(argv[1], samples, count, &graph, &error) != XGR_OK ||
      run_trial(argv[1], samples, count, &legacy, &error) != XGR_OK) {
    fprintf(stderr, "digits: %s\n", error.message);
    return 1;
  }

  print_samples(samples, count, &graph, &legacy);
  const bool graph_is_right = print_summary(&graph, samples, count);
  const bool legacy_is_right = print_summary(&legacy, samples, count);
  return graph_is_right && legacy_is_right ? 0 : 1;
}
