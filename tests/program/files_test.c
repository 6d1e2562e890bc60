/* A loaded program goes on as before, or refuses in words, whatever happens to its files. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/numbers.h"
#include "program/program.h"
#include "support/fixture.h"

enum { ROWS = 4096, WIDTH = 320 };

static char folder[] = "/tmp/xgr-files-XXXXXX";
static char pte[64], ptd[64], packed[64];
static xgr_error error;
static xgr_region region;
static xgr_bytes lookup; /* A program that gives two rows of a large table. */

static uint8_t table_at(int64_t row, int64_t column) { return (uint8_t)(row * 7 + row / 256 + column); }

static xgr_bytes compile_lookup(void) {
  char* json = xgr_region_allocate(&region, 4 * ROWS * WIDTH + 4096, 1);
  char* end = stpcpy(json, "{constant_buffer: [{}, {storage: [");
  for (int i = 0; i < ROWS * WIDTH; i++) {
    end += sprintf(end, "%d,", table_at(i / WIDTH, i % WIDTH));
  }
  (void)sprintf(end,
                "]}], execution_plan: [{name: 'forward', inputs: [2], outputs: [3], values: ["
                "{val_type: Tensor, val: {sizes: [%d, %d], dim_order: [0, 1], data_buffer_idx: 1}},"
                "{val_type: Int, val: {}}, {val_type: Tensor, val: {scalar_type: LONG, sizes: [2], dim_order: [0]}},"
                "{val_type: Tensor, val: {sizes: [2, %d], dim_order: [0, 1]}}],"
                "operators: [{name: 'aten::index_select', overload: 'out'}],"
                "chains: [{instructions: [{instr_args_type: KernelCall, instr_args: {args: [0, 1, 2, 3, 3]}}]}]}]}",
                ROWS, WIDTH, WIDTH);
  return xgr_pte_from_json(json, &region);
}

static void write_file(const char* path, xgr_bytes bytes) {
  FILE* file = fopen(path, "wb");
  assert_true(file != NULL && fwrite(bytes.data, 1, bytes.size, file) == bytes.size && fclose(file) == 0);
}

typedef enum harm { OVERWRITE, TRUNCATE, DELETE, HARM_COUNT } harm;

/* Overwriting keeps the size and the times. */
static void do_harm(harm kind, const char* path) {
  struct stat facts;
  assert_int_equal(stat(path, &facts), 0);
  if (kind == OVERWRITE) {
    const size_t size = (size_t)facts.st_size;
    write_file(path, (xgr_bytes){memset(xgr_region_allocate(&region, size, 1), 0x7B, size), size});
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){facts.st_atim, facts.st_mtim}, 0), 0);
  } else {
    assert_int_equal(kind == TRUNCATE ? truncate(path, 0) : unlink(path), 0);
  }
}

/* A file that is open for writing gets no lease, and under a limit on sizes no copy either. */
typedef enum setting { LEASED, COPIED, READ_WHOLE, SETTING_COUNT } setting;

static xgr_program* load(setting how, const xgr_program_options* options) {
  struct rlimit limit;
  assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
  const int writer = how != LEASED ? open(pte, O_WRONLY) : -1;
  assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){how == READ_WHOLE ? 1 : limit.rlim_cur, limit.rlim_max}),
                   0);
  xgr_program* program = NULL;
  const xgr_status status = xgr_program_load_file(pte, options, &program, &error);
  assert_true(setrlimit(RLIMIT_FSIZE, &limit) == 0 && (writer < 0 || close(writer) == 0));
  EXPECT_OK(status);
  return program;
}

static void check_and_destroy(xgr_program* program, const char* fixture) {
  xgr_instance* instance = NULL;
  EXPECT_OK(xgr_instance_create(program, NULL, &instance, &error));
  const xgr_fixture_call call = xgr_fixture_read_call(fixture, 0, &region);
  EXPECT_OK(xgr_fixture_run(program, instance, &call, &error));
  xgr_instance_destroy(instance);
  xgr_program_destroy(program);
}

static void weights_constants_and_initial_state_outlast_their_files(void** state) {
  (void)state;
  const char* const fixtures[] = {"external_weights", "state_initial", "channels_last_image", "mlx_cnn", "bundled"};
  for (size_t i = 0; i < XGR_COUNT_OF(fixtures) * SETTING_COUNT * HARM_COUNT * 2; i++) {
    const char* fixture = fixtures[i / SETTING_COUNT / HARM_COUNT / 2];
    const xgr_bytes weights = xgr_fixture_file(fixture, "weights.ptd", &region);
    write_file(pte, xgr_fixture_file(fixture, "model.pte", &region));
    write_file(ptd, weights.size > 0 ? weights : (xgr_bytes){(const uint8_t*)"", 0});
    const xgr_program_options options = {
        .struct_size = sizeof options,
        .data = &(xgr_data_source){.path = ptd},
        .data_count = weights.size > 0,
        .options = &(xgr_option){"use_graph_runtime", XGR_OPTION_BOOL, (int64_t)(i % 2), NULL, NULL},
        .option_count = 1};
    xgr_program* program = load((setting)(i / 2 / HARM_COUNT % SETTING_COUNT), &options);
    do_harm((harm)(i / 2 % HARM_COUNT), pte);
    do_harm((harm)(i / 2 % HARM_COUNT), ptd);
    check_and_destroy(program, fixture);
  }
}

static void packed_weights_outlast_their_file(void** state) {
  (void)state;
  write_file(pte, xgr_fixture_file("channels_last_image", "model.pte", &region));
  const xgr_program_options options = {
      .struct_size = sizeof options,
      .options = &(xgr_option){"packed_cache_path", XGR_OPTION_STRING, 0, packed, NULL},
      .option_count = 1};
  for (harm kind = 0; kind < HARM_COUNT; kind++) {
    unlink(packed);
    xgr_program_destroy(load(LEASED, &options));
    xgr_program* program = load(LEASED, &options);
    do_harm(kind, packed);
    check_and_destroy(program, "channels_last_image");
  }
}

static void truncate_at_snapshot(void* context, const xgr_snapshot* snapshot) {
  (void)context;
  (void)snapshot;
  do_harm(TRUNCATE, pte);
}

static void* truncate_on_thread(void* unused) { return truncate(pte, 0) == 0 ? unused : pte; }

/* Starts a writer once the file is open, and gives it time. */
static void* reallocate_beside_writer(void* context, void* block, size_t size) {
  static int calls;
  if (++calls == 20 && pthread_create(context, NULL, truncate_on_thread, NULL) == 0) {
    usleep(50000);
  }
  return size > 0 ? realloc(block, size) : (free(block), NULL);
}

static void a_file_may_be_cut_while_it_is_being_loaded(void** state) {
  (void)state;
  pthread_t writer = pthread_self();
  const xgr_program_options options[] = {
      {.struct_size = sizeof *options, .snapshots.show = truncate_at_snapshot},
      {.struct_size = sizeof *options, .allocator = {.context = &writer, .reallocate = reallocate_beside_writer}}};
  for (size_t i = 0; i < XGR_COUNT_OF(options); i++) {
    write_file(pte, xgr_fixture_file("channels_last_image", "model.pte", &region));
    check_and_destroy(load(LEASED, &options[i]), "channels_last_image");
  }
  void* failure = NULL;
  assert_true(pthread_join(writer, &failure) == 0 && failure == NULL);
}

static void a_program_loads_from_a_part_of_an_open_file(void** state) {
  (void)state;
  static const off_t offsets[] = {0, 13, 1 << 16};
  const xgr_bytes model = xgr_fixture_file("channels_last_image", "model.pte", &region);
  for (size_t i = 0; i < 2 * XGR_COUNT_OF(offsets); i++) {
    const off_t offset = offsets[i / 2];
    const int file = open(pte, O_RDWR | O_CREAT | O_TRUNC, 0600);
    assert_int_equal(pwrite(file, model.data, model.size, offset), model.size);
    const xgr_program_options options = {
        .struct_size = sizeof options,
        .options = &(xgr_option){"trust_files", XGR_OPTION_BOOL, (int64_t)(i % 2), NULL, NULL},
        .option_count = 1};
    xgr_program* program = NULL;
    assert_int_equal(xgr_program_load_descriptor(file, (uint64_t)offset + 1, model.size, &options, &program, &error),
                     XGR_INVALID_ARGUMENT);
    assert_non_null(strstr(error.message, "bytes, and so not"));
    EXPECT_OK(xgr_program_load_descriptor(file, (uint64_t)offset, model.size, &options, &program, &error));
    assert_true(lseek(file, 0, SEEK_CUR) == 0 && close(file) == 0);
    check_and_destroy(program, "channels_last_image");
    assert_int_equal(xgr_program_load_descriptor(file, 0, 1, NULL, &program, &error), XGR_IO_ERROR);
  }
}

/* XGR_INTERNAL for wrong rows. It asserts nothing, so that any thread may call it. */
static xgr_status look_up(const xgr_program* program, int64_t first, int64_t second, xgr_error* out_error) {
  const int64_t rows[] = {first, second};
  const xgr_tensor input = {XGR_INT64, 1, &(int64_t){2}, NULL, rows, sizeof rows};
  uint8_t got[2][WIDTH];
  const xgr_instance_options options = {.struct_size = sizeof options, .thread_count = 1};
  xgr_instance* instance = NULL;
  XGR_TRY(xgr_instance_create(program, &options, &instance, out_error));
  xgr_status status = xgr_instance_run_into(instance, xgr_program_method(program, 0), &input, 1,
                                            &(xgr_buffer){.data = got, .size = sizeof got}, 1, out_error);
  for (int i = 0; status == XGR_OK && i < 2 * WIDTH; i++) {
    status = got[i / WIDTH][i % WIDTH] == table_at(rows[i / WIDTH], i % WIDTH) ? XGR_OK : XGR_INTERNAL;
  }
  xgr_instance_destroy(instance);
  return status;
}

static void a_table_gives_its_own_rows_or_says_that_its_file_has_changed(void** state) {
  (void)state;
  for (int i = 0; i < SETTING_COUNT * HARM_COUNT; i++) {
    const setting how = (setting)(i / HARM_COUNT);
    const harm kind = (harm)(i % HARM_COUNT);
    write_file(pte, lookup);
    xgr_program* program = load(how, NULL);
    EXPECT_OK(look_up(program, 0, ROWS - 1, &error));
    EXPECT_REFUSAL(look_up(program, 0, ROWS, &error), XGR_INVALID_ARGUMENT, "4096");
    do_harm(kind, pte);
    if (kind != DELETE && how != READ_WHOLE) {
      EXPECT_REFUSAL(look_up(program, 0, 2000, &error), XGR_IO_ERROR, "model.pte has changed since it was loaded");
      EXPECT_OK(look_up(program, ROWS - 1, 0, &error));
      write_file(pte, lookup);
    }
    EXPECT_OK(look_up(program, 0, 2000, &error));
    xgr_program_destroy(program);
  }
}

/* Of a file that is hardly larger than the table. */
static size_t resident_pages(const xgr_program* program) {
  const xgr_bytes bytes = xgr_model_file_bytes(program->files.items[0]);
  unsigned char pages[ROWS * WIDTH / 4096 + 8] = {0};
  assert_true(bytes.size <= sizeof pages * 4096);
  assert_int_equal(mincore((void*)bytes.data, bytes.size, pages), 0);
  size_t resident = 0;
  for (size_t i = 0; i < sizeof pages; i++) {
    resident += pages[i] & 1U;
  }
  return resident;
}

static void only_the_rows_that_are_read_become_resident(void** state) {
  (void)state;
  write_file(pte, lookup);
  xgr_program* program = load(LEASED, NULL);
  EXPECT_OK(look_up(program, 1000, 3000, &error));
  assert_in_range(resident_pages(program), 2, 4);
  xgr_program_destroy(program);
}

enum { EXPERTS = 4, SIDE = 256 };

/* x times the chosen matrix, where all of matrix e is 2 + e / 2. */
static xgr_bytes compile_experts(void) {
  char* json = xgr_region_allocate(&region, 12 * EXPERTS * SIDE * SIDE + 4096, 1);
  char* end = stpcpy(json, "{constant_buffer: [{}, {storage: [");
  for (int i = 0; i < EXPERTS * SIDE * SIDE; i++) {
    end += sprintf(end, "0,0,%d,64,", i / (SIDE * SIDE) * 32);
  }
  stpcpy(
      end,
      "]}], execution_plan: [{name: 'forward', inputs: [2, 4], outputs: [5], values: ["
      "{val_type: Tensor, val: {scalar_type: FLOAT, sizes: [4, 256, 256], dim_order: [0, 1, 2], data_buffer_idx: 1}},"
      "{val_type: Int, val: {}}, {val_type: Tensor, val: {scalar_type: LONG, sizes: [1], dim_order: [0]}},"
      "{val_type: Tensor, val: {scalar_type: FLOAT, sizes: [1, 256, 256], dim_order: [0, 1, 2]}},"
      "{val_type: Tensor, val: {scalar_type: FLOAT, sizes: [1, 1, 256], dim_order: [0, 1, 2]}},"
      "{val_type: Tensor, val: {scalar_type: FLOAT, sizes: [1, 1, 256], dim_order: [0, 1, 2]}}],"
      "operators: [{name: 'aten::index_select', overload: 'out'}, {name: 'aten::bmm', overload: 'out'}],"
      "chains: [{instructions: [{instr_args_type: KernelCall, instr_args: {args: [0, 1, 2, 3, 3]}},"
      "{instr_args_type: KernelCall, instr_args: {op_index: 1, args: [4, 3, 5, 5]}}]}]}]}");
  return xgr_pte_from_json(json, &region);
}

static void only_the_experts_that_are_chosen_become_resident(void** state) {
  (void)state;
  write_file(pte, compile_experts());
  xgr_program* program = load(LEASED, NULL);
  xgr_instance* instance = NULL;
  EXPECT_OK(xgr_instance_create(program, NULL, &instance, &error));
  const float x[SIDE] = {[0] = 1, [SIDE - 1] = 2};
  float got[SIDE];
  const xgr_tensor inputs[] = {
      {.dtype = XGR_INT64, .rank = 1, .dims = (int64_t[]){1}, .data = (int64_t[]){2}, .size = sizeof(int64_t)},
      {.dtype = XGR_FLOAT32, .rank = 3, .dims = (int64_t[]){1, 1, SIDE}, .data = x, .size = sizeof x}};
  const xgr_method* method = xgr_program_method(program, 0);
  EXPECT_OK(
      xgr_instance_run_into(instance, method, inputs, 2, &(xgr_buffer){.data = got, .size = sizeof got}, 1, &error));
  assert_true(got[0] == 9 && got[SIDE - 1] == 9);
  assert_in_range(resident_pages(program), 64, 66);
  xgr_memory_info memory = {.struct_size = sizeof memory};
  EXPECT_OK(xgr_instance_memory(instance, method, &memory, &error));
  assert_int_equal(memory.packed_weights_size, 0);
  xgr_instance_destroy(instance);
  xgr_program_destroy(program);
}

static void* look_up_all(void* program) {
  for (int64_t row = 0; row < ROWS; row += 8) {
    if (look_up(program, row, ROWS - 1 - row, NULL) != XGR_OK) {
      return program;
    }
  }
  return NULL;
}

static void threads_fetch_rows_at_once(void** state) {
  (void)state;
  write_file(pte, lookup);
  xgr_program* program = load(LEASED, NULL);
  pthread_t other;
  void* failure = NULL;
  assert_int_equal(pthread_create(&other, NULL, look_up_all, program), 0);
  assert_null(look_up_all(program));
  assert_true(pthread_join(other, &failure) == 0 && failure == NULL);
  xgr_program_destroy(program);
}

static void a_trusted_file_stays_mapped(void** state) {
  (void)state;
  write_file(pte, lookup);
  const xgr_option trust = {"trust_files", XGR_OPTION_BOOL, 1, NULL, NULL};
  xgr_program* program = load(
      LEASED, &(xgr_program_options){.struct_size = sizeof(xgr_program_options), .options = &trust, .option_count = 1});
  EXPECT_OK(look_up(program, 5, 2000, &error));
  do_harm(OVERWRITE, pte);
  assert_int_equal(look_up(program, 5, 2000, &error), XGR_INTERNAL);
  xgr_program_destroy(program);
}

static int set_up(void** state) {
  (void)state;
  assert_non_null(mkdtemp(folder));
  (void)snprintf(pte, sizeof pte, "%s/model.pte", folder);
  (void)snprintf(ptd, sizeof ptd, "%s/weights.ptd", folder);
  (void)snprintf(packed, sizeof packed, "%s/packed", folder);
  lookup = compile_lookup();
  return 0;
}

static int tear_down(void** state) {
  (void)state;
  xgr_region_free(&region);
  unlink(pte);
  unlink(ptd);
  unlink(packed);
  return rmdir(folder);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(weights_constants_and_initial_state_outlast_their_files),
      cmocka_unit_test(packed_weights_outlast_their_file),
      cmocka_unit_test(a_file_may_be_cut_while_it_is_being_loaded),
      cmocka_unit_test(a_program_loads_from_a_part_of_an_open_file),
      cmocka_unit_test(a_table_gives_its_own_rows_or_says_that_its_file_has_changed),
      cmocka_unit_test(only_the_rows_that_are_read_become_resident),
      cmocka_unit_test(only_the_experts_that_are_chosen_become_resident),
      cmocka_unit_test(threads_fetch_rows_at_once),
      cmocka_unit_test(a_trusted_file_stays_mapped),
  };
  return cmocka_run_group_tests(tests, set_up, tear_down);
}
