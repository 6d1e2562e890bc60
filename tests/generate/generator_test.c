/* The generator against the tokens that PyTorch picked, which are the inputs of the fixtures' later calls. */
#include <math.h>
#include <string.h>

#include "core/numbers.h"
#include "support/fixture.h"
#include "support/heap.h"
#include "xgr/generate.h"

enum { PROMPT_COUNT = 3, KNOWN_COUNT = 8, CONTEXT_LENGTH = 12 };

static xgr_error error;
static const int64_t other_prompt[] = {3, 1, 7, 7, 2, 9, 9, 5, 6, 11, 12, 13, 14};

typedef struct loaded {
  xgr_region region;
  xgr_generator* generator;
  int64_t known[KNOWN_COUNT]; /* The prompt, and PyTorch's greedy tokens. */
} loaded;

static xgr_status create(const char* fixture, size_t chunk_length, xgr_test_heap* heap, xgr_generator** out_generator) {
  const xgr_program_options of_program = {.struct_size = sizeof of_program,
                                          .allocator = heap != NULL ? xgr_test_allocator(heap) : (xgr_allocator){0}};
  const xgr_instance_options of_instance = {.struct_size = sizeof of_instance, .thread_count = 1};
  const xgr_generator_options options = {
      .struct_size = sizeof options, .instance = &of_instance, .chunk_length = chunk_length};
  xgr_program* program = NULL;
  xgr_status status = xgr_fixture_load(fixture, &of_program, &program, &error);
  status = status == XGR_OK ? xgr_generator_create(program, &options, out_generator, &error) : status;
  xgr_program_destroy(program);
  return status;
}

static int64_t token_of_call(const char* fixture, size_t call, xgr_region* region) {
  return *(const int64_t*)xgr_fixture_read_call(fixture, call, region).inputs[0].data;
}

static loaded load(const char* fixture, size_t chunk_length, xgr_test_heap* heap) {
  loaded model = {.known = {3, 1, 4}};
  EXPECT_OK(create(fixture, chunk_length, heap, &model.generator));
  for (size_t i = PROMPT_COUNT; i < KNOWN_COUNT; i++) {
    model.known[i] = token_of_call(fixture, i - PROMPT_COUNT + 1, &model.region);
  }
  return model;
}

static void unload(loaded* model) {
  xgr_generator_destroy(model->generator);
  xgr_region_free(&model->region);
}

static xgr_generator_info info_of(const xgr_generator* generator) {
  xgr_generator_info info = {.struct_size = sizeof info};
  EXPECT_OK(xgr_generator_describe(generator, &info, &error));
  return info;
}

/* It has no end tokens. */
static xgr_generation generation_of(const int64_t* prompt, size_t count, size_t max_new) {
  return (xgr_generation){.struct_size = sizeof(xgr_generation),
                          .prompt = prompt,
                          .prompt_count = count,
                          .max_new = max_new,
                          .end_tokens = other_prompt};
}

static bool go_on(void* context, int64_t token) {
  (void)context;
  return token >= 0;
}

static xgr_status generate(xgr_generator* generator, xgr_generation generation) {
  return xgr_generate(generator, &generation, go_on, NULL, NULL, &error);
}

/* Continues the first `count` known tokens up to `end`. Gives how many were reused. */
static size_t expect_known(const loaded* model, size_t count, size_t end) {
  EXPECT_OK(generate(model->generator, generation_of(model->known, count, end - count)));
  const xgr_generator_info info = info_of(model->generator);
  assert_int_equal(info.token_count, end);
  assert_memory_equal(info.tokens, model->known, end * sizeof(int64_t));
  return info.reused_count;
}

static const char* const fixtures[] = {"language_model", "language_recurrent"};

static void greedy_tokens_are_pytorchs_in_chunks_of_any_length(void** state) {
  (void)state;
  for (size_t i = 0; i < 3 * XGR_COUNT_OF(fixtures); i++) {
    loaded model = load(fixtures[i / 3], i % 3, NULL);
    assert_int_equal(info_of(model.generator).context_length, CONTEXT_LENGTH);
    expect_known(&model, PROMPT_COUNT, KNOWN_COUNT);
    expect_known(&model, KNOWN_COUNT - 1, KNOWN_COUNT);
    unload(&model);
  }
}

static void a_shared_prefix_is_reused_only_where_that_is_right(void** state) {
  (void)state;
  for (size_t is_recurrent = 0; is_recurrent < 2; is_recurrent++) {
    loaded model = load(fixtures[is_recurrent], 0, NULL);
    assert_int_equal(expect_known(&model, 3, 5), 0);
    assert_int_equal(expect_known(&model, 6, 8), 4);
    assert_int_equal(expect_known(&model, 4, 8), is_recurrent ? 0 : 3);
    EXPECT_OK(generate(model.generator, generation_of(other_prompt, 9, 2)));
    assert_int_equal(expect_known(&model, 5, 8), is_recurrent ? 0 : 2);
    unload(&model);
  }
}

static void it_stops_after_an_end_token_of_the_model(void** state) {
  (void)state;
  loaded model = load("language_recurrent", 0, NULL);
  size_t end = PROMPT_COUNT;
  while (model.known[end] != model.known[KNOWN_COUNT - 1]) {
    end++;
  }
  xgr_generation generation = generation_of(model.known, PROMPT_COUNT, 0);
  generation.end_tokens = NULL;
  xgr_stop stop = XGR_STOP_NONE;
  EXPECT_OK(xgr_generate(model.generator, &generation, go_on, NULL, &stop, &error));
  assert_int_equal(stop, XGR_STOP_END_TOKEN);
  assert_int_equal(info_of(model.generator).token_count, end + 1);
  EXPECT_REFUSAL(xgr_generator_next(model.generator, &(int64_t){0}, &stop, &error), XGR_INVALID_ARGUMENT,
                 "no generation");
  unload(&model);
}

static void a_full_context_or_a_refusal_loses_nothing(void** state) {
  (void)state;
  loaded model = load("language_model", 0, NULL);
  EXPECT_REFUSAL(generate(model.generator, generation_of(model.known, 3, 0)), XGR_LIMIT_EXCEEDED, "context is full");
  EXPECT_REFUSAL(generate(model.generator, generation_of(other_prompt, 13, 1)), XGR_LIMIT_EXCEEDED, "has 13 tokens");
  EXPECT_REFUSAL(generate(model.generator, generation_of((int64_t[]){0, -1}, 2, 1)), XGR_INVALID_ARGUMENT, "1 is -1");
  EXPECT_REFUSAL(generate(model.generator, generation_of((int64_t[]){16}, 1, 1)), XGR_INVALID_ARGUMENT, "0 to 15");
  EXPECT_REFUSAL(generate(model.generator, generation_of(NULL, 0, 1)), XGR_INVALID_ARGUMENT, "no start token");
  EXPECT_REFUSAL(xgr_generator_encode(model.generator, NULL, 0, &error), XGR_INVALID_ARGUMENT, "no encoder");
  xgr_generation generation = generation_of(other_prompt, 3, 1);
  generation.top_p = NAN;
  EXPECT_REFUSAL(generate(model.generator, generation), XGR_INVALID_ARGUMENT, "top_p");
  assert_int_equal(info_of(model.generator).token_count, CONTEXT_LENGTH + 1);
  assert_int_equal(expect_known(&model, 7, 8), 6);
  EXPECT_OK(generate(model.generator, generation_of(other_prompt, CONTEXT_LENGTH, 1)));
  unload(&model);
  EXPECT_REFUSAL(create("dynamic_batch", 0, NULL, &model.generator), XGR_UNSUPPORTED, "is no language model");
}

static void cancel_half_way(void* generator, double fraction) {
  EXPECT_REFUSAL(generate(generator, generation_of(other_prompt, 1, 1)), XGR_BUSY, "another call");
  assert_true(fraction <= 0.5);
  if (fraction == 0.5) {
    xgr_generator_cancel(generator);
  }
}

static void a_cancelled_prefill_goes_on_where_it_was(void** state) {
  (void)state;
  loaded model = load("language_recurrent", 1, NULL);
  xgr_generation generation = generation_of(model.known, 6, 1);
  generation.progress = (xgr_progress){model.generator, cancel_half_way};
  EXPECT_REFUSAL(generate(model.generator, generation), XGR_CANCELLED, "cancelled");
  assert_int_equal(expect_known(&model, 6, 8), 3);
  unload(&model);
}

static xgr_bytes saved_conversation(loaded* model) {
  size_t size = 0;
  EXPECT_OK(xgr_generator_save(model->generator, NULL, 0, &size, &error));
  uint8_t* data = xgr_region_allocate(&model->region, size, 1);
  EXPECT_REFUSAL(xgr_generator_save(model->generator, data, size - 1, &size, &error), XGR_INVALID_ARGUMENT, "needs");
  EXPECT_OK(xgr_generator_save(model->generator, data, size, &size, &error));
  return (xgr_bytes){data, size};
}

static void expect_damage_to_be_refused(loaded* model, xgr_bytes saved) {
  for (size_t at = 0; at < saved.size; at++) {
    uint8_t* damaged = xgr_region_copy(&model->region, saved.data, saved.size);
    damaged[at] ^= 0x40;
    EXPECT_REFUSAL(xgr_generator_restore(model->generator, damaged, saved.size, &error), XGR_INVALID_ARGUMENT, "saved");
    EXPECT_REFUSAL(xgr_generator_restore(model->generator, saved.data, at, &error), XGR_INVALID_ARGUMENT, "saved");
  }
}

static void a_saved_conversation_goes_on_and_holds_nothing_of_another(void** state) {
  (void)state;
  for (size_t i = 0; i < XGR_COUNT_OF(fixtures); i++) {
    loaded fresh = load(fixtures[i], 1, NULL);
    loaded used = load(fixtures[i], 1, NULL);
    EXPECT_OK(generate(used.generator, generation_of(other_prompt, 9, 2)));
    expect_known(&fresh, 3, 5);
    expect_known(&used, 3, 5);
    const xgr_bytes saved = saved_conversation(&fresh);
    const xgr_bytes after_another = saved_conversation(&used);
    assert_int_equal(after_another.size, saved.size);
    assert_memory_equal(after_another.data, saved.data, saved.size);

    EXPECT_OK(generate(used.generator, generation_of(other_prompt, 9, 2)));
    expect_damage_to_be_refused(&used, saved);
    EXPECT_OK(xgr_generator_restore(used.generator, saved.data, saved.size, &error));
    assert_int_equal(expect_known(&used, 5, 8), 4);
    unload(&fresh);
    unload(&used);
  }
}

/* Also sets the four tokens that are known for it. */
static void encode_text(loaded* model, size_t text) {
  static const char fixture[] = "language_with_encoder";
  EXPECT_OK(
      xgr_generator_encode(model->generator, xgr_fixture_read_call(fixture, text, &model->region).inputs, 1, &error));
  for (size_t i = 0; i < 4; i++) {
    model->known[i] = token_of_call(fixture, 2 + 4 * text + i, &model->region);
  }
}

static void each_text_gets_its_own_encoder_states(void** state) {
  (void)state;
  loaded model = {0};
  EXPECT_OK(create("language_with_encoder", 0, NULL, &model.generator));
  EXPECT_REFUSAL(generate(model.generator, generation_of(NULL, 0, 3)), XGR_INVALID_ARGUMENT, "has an encoder");
  for (size_t turn = 0; turn < 3; turn++) {
    encode_text(&model, turn % 2);
    assert_int_equal(expect_known(&model, 2, 4), 0);
    EXPECT_OK(generate(model.generator, generation_of(NULL, 0, 3)));
    assert_memory_equal(info_of(model.generator).tokens, model.known, 4 * sizeof(int64_t));
  }
  unload(&model);
}

static void a_table_of_positions_limits_the_context(void** state) {
  (void)state;
  loaded model = {0};
  EXPECT_OK(create("language_with_encoder", 0, NULL, &model.generator));
  assert_int_equal(info_of(model.generator).context_length, 7);
  encode_text(&model, 0);
  EXPECT_REFUSAL(generate(model.generator, generation_of(NULL, 0, 0)), XGR_LIMIT_EXCEEDED, "context is full");
  assert_int_equal(info_of(model.generator).token_count, 8);
  assert_memory_equal(info_of(model.generator).tokens, model.known, 4 * sizeof(int64_t));
  unload(&model);
}

static void a_saved_conversation_has_its_encoder_states(void** state) {
  (void)state;
  loaded first = {0};
  loaded second = {0};
  EXPECT_OK(create("language_with_encoder", 0, NULL, &first.generator));
  EXPECT_OK(create("language_with_encoder", 0, NULL, &second.generator));
  const xgr_bytes empty = saved_conversation(&first);
  encode_text(&first, 0);
  expect_known(&first, 1, 2);
  const xgr_bytes saved = saved_conversation(&first);
  encode_text(&second, 1);
  assert_memory_not_equal(first.known, second.known, sizeof first.known);
  expect_damage_to_be_refused(&second, saved);
  expect_known(&second, 1, 4);

  uint8_t* passing = xgr_region_copy(&second.region, saved.data, saved.size);
  EXPECT_OK(xgr_generator_restore(second.generator, passing, saved.size, &error));
  memset(passing, 0, saved.size);
  memcpy(second.known, first.known, sizeof first.known);
  assert_int_equal(expect_known(&second, 2, 4), 1);
  expect_known(&second, 1, 4);
  EXPECT_OK(xgr_generator_restore(second.generator, empty.data, empty.size, &error));
  EXPECT_REFUSAL(generate(second.generator, generation_of(NULL, 0, 3)), XGR_INVALID_ARGUMENT, "has an encoder");
  unload(&first);
  unload(&second);
}

static void a_token_allocates_nothing(void** state) {
  (void)state;
  xgr_test_heap heap = {0};
  loaded model = load("language_model", 0, &heap);
  xgr_generation generation = generation_of(model.known, 3, 0);
  generation.temperature = generation.top_p = generation.repetition_penalty = 0.9F;
  generation.top_k = 9;
  EXPECT_OK(xgr_generator_start(model.generator, &generation, &error));
  for (size_t i = 0; i < 10; i++) {
    const size_t before = heap.allocations;
    EXPECT_OK(xgr_generator_next(model.generator, &(int64_t){0}, &(xgr_stop){0}, &error));
    assert_true(i == 0 || heap.allocations == before); /* The first is the prefill. */
  }
  unload(&model);
}

static void any_allocation_may_fail(void** state) {
  (void)state;
  for (size_t n = 1;; n++) {
    xgr_test_heap heap = {.fail_at = n};
    xgr_generator* generator = NULL;
    xgr_status status = create("language_recurrent", 0, &heap, &generator);
    status = status == XGR_OK ? generate(generator, generation_of(other_prompt, 5, 2)) : status;
    xgr_generator_destroy(generator);
    assert_int_equal(heap.live_blocks, 0);
    assert_true(status == XGR_OK || (heap.did_fail && status == XGR_OUT_OF_MEMORY));
    if (!heap.did_fail) {
      break;
    }
  }
}

typedef struct reports {
  size_t count;
  double last;
} reports;

static void note_progress(void* context, double fraction) {
  reports* seen = context;
  assert_true(fraction > seen->last && fraction <= 1);
  *seen = (reports){seen->count + 1, fraction};
}

static void the_progress_of_a_load_rises_to_one(void** state) {
  (void)state;
  reports seen = {0};
  const xgr_program_options options = {.struct_size = sizeof options, .progress = {&seen, note_progress}};
  xgr_loaded model = xgr_load_fixture("dynamic_batch", &options, NULL);
  assert_true(seen.count > 1 && seen.last == 1);
  xgr_unload(&model);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(greedy_tokens_are_pytorchs_in_chunks_of_any_length),
      cmocka_unit_test(a_shared_prefix_is_reused_only_where_that_is_right),
      cmocka_unit_test(it_stops_after_an_end_token_of_the_model),
      cmocka_unit_test(a_full_context_or_a_refusal_loses_nothing),
      cmocka_unit_test(a_cancelled_prefill_goes_on_where_it_was),
      cmocka_unit_test(a_saved_conversation_goes_on_and_holds_nothing_of_another),
      cmocka_unit_test(each_text_gets_its_own_encoder_states),
      cmocka_unit_test(a_table_of_positions_limits_the_context),
      cmocka_unit_test(a_saved_conversation_has_its_encoder_states),
      cmocka_unit_test(a_token_allocates_nothing),
      cmocka_unit_test(any_allocation_may_fail),
      cmocka_unit_test(the_progress_of_a_load_rises_to_one),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
