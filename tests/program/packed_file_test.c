/* The packed-weights file, through the program API. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "memory/packed_file.h"
#include "support/fixture.h"
#include "support/mapping.h"

static char folder[] = "/tmp/xgr-packed-XXXXXX";
static char path[64];
static bool trusts_files;

/* Loads the fixture with the file, checks its first call against PyTorch, and gives the file's facts afterwards. */
static struct stat load_and_run(const char* fixture, bool use_graph_runtime) {
  const xgr_option list[] = {{"packed_cache_path", XGR_OPTION_STRING, 0, path, NULL},
                             {"use_graph_runtime", XGR_OPTION_BOOL, use_graph_runtime, NULL, NULL},
                             {"trust_files", XGR_OPTION_BOOL, trusts_files, NULL, NULL}};
  const xgr_program_options options = {.struct_size = sizeof options, .options = list, .option_count = 3};
  xgr_error error;
  xgr_region region = {0};
  xgr_program* program = NULL;
  xgr_instance* instance = NULL;
  xgr_expect_ok(xgr_fixture_load(fixture, &options, &program, &error), &error);
  xgr_expect_ok(xgr_instance_create(program, NULL, &instance, &error), &error);
  const xgr_fixture_call call = xgr_fixture_read_call(fixture, 0, &region);
  xgr_expect_ok(xgr_fixture_run(program, instance, &call, &error), &error);
  xgr_instance_destroy(instance);
  xgr_program_destroy(program);
  xgr_region_free(&region);
  struct stat facts = {0};
  (void)stat(path, &facts);
  return facts;
}

static void overwrite(long offset, const char* bytes, size_t size) {
  FILE* file = fopen(path, "r+b");
  assert_true(file != NULL && fseek(file, offset, SEEK_SET) == 0 && fwrite(bytes, 1, size, file) == size &&
              fclose(file) == 0);
}

static void a_reload_uses_the_file_and_leaves_it_alone(void** state) {
  (void)state;
  for (int on = 0; on < 2; on++) {
    unlink(path);
    const struct stat first = load_and_run("channels_last_image", on);
    const struct stat second = load_and_run("channels_last_image", on);
    assert_true(first.st_size > 64 && second.st_size == first.st_size && second.st_ino == first.st_ino);
  }
}

static void a_cut_or_damaged_file_is_ignored_and_replaced(void** state) {
  (void)state;
  unlink(path);
  const off_t whole = load_and_run("dynamic_batch", true).st_size;
  const off_t cuts[] = {0, 3, 64, whole - 1};
  for (size_t i = 0; i < sizeof cuts / sizeof cuts[0]; i++) {
    assert_int_equal(truncate(path, cuts[i]), 0);
    assert_int_equal(load_and_run("dynamic_batch", true).st_size, whole);
  }
  /* The version, the build, the size, the count, the checksums, and the first entry. */
  for (long offset = 8; offset < 104; offset += 8) {
    struct stat before;
    overwrite(offset, "\x40\x55\xAA", 3);
    assert_int_equal(stat(path, &before), 0);
    assert_int_not_equal(load_and_run("dynamic_batch", true).st_ino, before.st_ino);
  }
}

/* Opens it as the build that wrote it would. */
static xgr_packed_file open_as_its_writer(const char* name) {
  xgr_bytes bytes;
  xgr_digest build;
  xgr_packed_file file;
  assert_int_equal(xgr_file_map(name, &bytes, NULL), XGR_OK);
  memcpy(&build, bytes.data + 16, sizeof build);
  xgr_file_unmap(bytes);
  assert_int_equal(xgr_packed_file_open(name, build, (xgr_allocator){0}, &file, NULL), XGR_OK);
  return file;
}

static void a_flipped_bit_in_the_weights_has_them_packed_again(void** state) {
  (void)state;
  unlink(path);
  for (int turn = 0; turn < 8; turn++) {
    trusts_files = turn % 2 == 1;
    const struct stat before = load_and_run("dynamic_batch", true);
    xgr_packed_file file = open_as_its_writer(path);
    assert_int_equal(file.count, 2);
    const xgr_stored_weights* entry = &file.entries[turn / 2 % 2];
    const size_t offset = entry->offset + (turn < 4 ? 0 : entry->size - 1);
    char byte = 0;
    assert_true(xgr_file_read(&file.file, offset, 1, &byte));
    overwrite((long)offset, &(char){(char)(byte ^ 1)}, 1);
    const struct stat after = load_and_run("dynamic_batch", true);
    assert_true(after.st_ino != before.st_ino && after.st_size == before.st_size);
    xgr_packed_file_close(&file, (xgr_allocator){0});
  }
  trusts_files = false;
}

/* tests/fixtures/formats has a file of each version. */
static void version_2_is_read_and_version_1_is_replaced(void** state) {
  (void)state;
  xgr_region region = {0};
  const xgr_bytes kept = xgr_fixture_file("../formats", "packed_2.bin", &region);
  xgr_packed_file file = open_as_its_writer(XGR_FIXTURES_DIR "/formats/packed_2.bin");
  assert_int_equal(file.count, 2);
  for (size_t i = 0; i < file.count; i++) {
    assert_true(xgr_stored_weights_match(&file.entries[i], kept.data + file.entries[i].offset));
  }
  xgr_packed_file_close(&file, (xgr_allocator){0});

  const xgr_bytes old = xgr_fixture_file("../formats", "packed_1.bin", &region);
  assert_int_equal(xgr_file_replace(path, &old, 1, NULL), XGR_OK);
  assert_int_equal(open_as_its_writer(path).count, 0);
  load_and_run("dynamic_batch", true);
  file = open_as_its_writer(path);
  assert_int_equal(file.count, 2);
  xgr_packed_file_close(&file, (xgr_allocator){0});
  xgr_region_free(&region);
}

static void the_weights_of_another_model_are_shed(void** state) {
  (void)state;
  unlink(path);
  const off_t alone = load_and_run("dynamic_batch", true).st_size;
  assert_int_not_equal(load_and_run("several_methods", true).st_size, alone);
  assert_int_equal(load_and_run("dynamic_batch", true).st_size, alone);
}

static void a_file_that_is_not_ours_is_never_overwritten(void** state) {
  (void)state;
  load_and_run("dynamic_batch", true);
  overwrite(0, "Dear diary", 10);
  assert_int_equal(truncate(path, 10), 0);
  assert_int_equal(load_and_run("dynamic_batch", true).st_size, 10);
}

static void a_path_that_cannot_be_written_fails_no_load_and_leaves_nothing(void** state) {
  (void)state;
  unlink(path);
  assert_int_equal(rmdir(folder), 0);
  assert_int_equal(load_and_run("dynamic_batch", true).st_size, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_reload_uses_the_file_and_leaves_it_alone),
      cmocka_unit_test(a_cut_or_damaged_file_is_ignored_and_replaced),
      cmocka_unit_test(a_flipped_bit_in_the_weights_has_them_packed_again),
      cmocka_unit_test(version_2_is_read_and_version_1_is_replaced),
      cmocka_unit_test(the_weights_of_another_model_are_shed),
      cmocka_unit_test(a_file_that_is_not_ours_is_never_overwritten),
      cmocka_unit_test(a_path_that_cannot_be_written_fails_no_load_and_leaves_nothing),
  };
  if (mkdtemp(folder) == NULL) {
    return 1;
  }
  (void)snprintf(path, sizeof path, "%s/weights", folder);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
