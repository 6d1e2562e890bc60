/* The sampler's frequencies against probabilities worked out by hand. */
#include "generate/sampler.h"

#include <math.h>

#include "support/fixture.h"

enum { VOCABULARY = 6, DRAWS = 20000 };

static xgr_error error;
static const float likelihoods[VOCABULARY] = {0.1F, 0.4F, 0, 0.05F, 0.25F, 0.2F};

static xgr_status sample(const xgr_generation* generation, size_t token_count, int64_t* out_token) {
  static const int64_t tokens[] = {1, 4, 1};
  float logits[VOCABULARY];
  xgr_candidate scratch[VOCABULARY];
  for (size_t i = 0; i < VOCABULARY; i++) {
    logits[i] = logf(likelihoods[i]);
  }
  return xgr_sample(generation, &(xgr_choice){logits, VOCABULARY, tokens, token_count}, scratch, out_token, &error);
}

/* The weights need not add up to 1. */
static void expect_weights(xgr_generation generation, const double weights[VOCABULARY]) {
  double total = 0;
  size_t counts[VOCABULARY] = {0};
  for (size_t i = 0; i < VOCABULARY; i++) {
    total += weights[i];
  }
  for (generation.seed = 0; generation.seed < DRAWS; generation.seed++) {
    int64_t token = 0;
    EXPECT_OK(sample(&generation, 3, &token));
    counts[token]++;
  }
  for (size_t i = 0; i < VOCABULARY; i++) {
    const double p = weights[i] / total;
    assert_true(fabs((double)counts[i] - p * DRAWS) <= 4 * sqrt(DRAWS * p * (1 - p)));
  }
}

static void each_setting_gives_its_distribution(void** state) {
  (void)state;
  expect_weights((xgr_generation){0}, (double[]){0, 1, 0, 0, 0, 0});
  expect_weights((xgr_generation){.temperature = 1e-40F}, (double[]){0, 1, 0, 0, 0, 0});
  expect_weights((xgr_generation){.temperature = 1}, (double[]){10, 40, 0, 5, 25, 20});
  expect_weights((xgr_generation){.temperature = 0.5F}, (double[]){100, 1600, 0, 25, 625, 400});
  expect_weights((xgr_generation){.temperature = 1, .top_k = 2}, (double[]){0, 40, 0, 0, 25, 0});
  expect_weights((xgr_generation){.temperature = 1, .top_p = 0.7F}, (double[]){0, 40, 0, 0, 25, 20});
  expect_weights((xgr_generation){.temperature = 1, .top_k = 3, .top_p = 0.7F}, (double[]){0, 40, 0, 0, 25, 0});
  expect_weights((xgr_generation){.temperature = 1, .min_p = 0.2F}, (double[]){10, 40, 0, 0, 25, 20});
  expect_weights((xgr_generation){.temperature = 1, .min_p = 1, .top_p = 1e-9F}, (double[]){0, 1, 0, 0, 0, 0});
  expect_weights((xgr_generation){.temperature = 1, .repetition_penalty = 2}, (double[]){10, 16, 0, 5, 6.25, 20});
}

static void one_seed_draws_anew_at_each_position(void** state) {
  (void)state;
  size_t likeliest_count = 0;
  for (size_t position = 0; position < 1000; position++) {
    int64_t tokens[2];
    EXPECT_OK(sample(&(xgr_generation){.temperature = 1, .seed = 7}, position, &tokens[0]));
    EXPECT_OK(sample(&(xgr_generation){.temperature = 1, .seed = 7}, position, &tokens[1]));
    assert_int_equal(tokens[0], tokens[1]);
    likeliest_count += tokens[0] == 1;
  }
  assert_in_range(likeliest_count, 340, 460);
}

static void copy_logits(void* logits, const xgr_choice* choice) {
  for (size_t i = 0; i < choice->vocabulary_size; i++) {
    choice->logits[i] = ((const float*)logits)[i];
  }
}

static void a_mask_has_the_last_word(void** state) {
  (void)state;
  xgr_generation generation = {.temperature = 1, .mask = copy_logits};
  int64_t token = 0;
  generation.context = (float[]){-INFINITY, 5, INFINITY, 0, INFINITY, 0};
  expect_weights(generation, (double[]){0, 0, 1, 0, 1, 0});
  generation.context = (float[]){-INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY};
  EXPECT_REFUSAL(sample(&generation, 0, &token), XGR_INVALID_ARGUMENT, "every token is masked");
  generation.context = (float[]){0, 9, 0, NAN, 0, 0};
  EXPECT_REFUSAL(sample(&generation, 0, &token), XGR_INVALID_ARGUMENT, "token 3 is NaN");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_setting_gives_its_distribution),
      cmocka_unit_test(one_seed_draws_anew_at_each_position),
      cmocka_unit_test(a_mask_has_the_last_word),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
