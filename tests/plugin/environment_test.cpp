// XGR_OPTIONS is read once in a process, so its tests have their own, and run in this order.
#include "host.h"

namespace {

void good_entries_set_the_initial_options(void** /*state*/) {
  Model("inline_payload").assert_runs_on(kGraphRuntime);
  assert_int_equal(std::get<int>(get_option("workspace_sharing_mode")), 1);
}

void bad_entries_are_logged_and_skipped(void** /*state*/) {
  assert_true(logged("xgr: XGR_OPTIONS: 'bare' is not KEY=VALUE"));
  assert_true(logged("misspelt"));
  assert_true(logged("maybe"));
  assert_false(std::get<bool>(get_option("weight_cache_enabled")));
}

void set_option_wins_over_the_environment(void** /*state*/) {
  assert_error(set_options({option("use_graph_runtime", false)}), Ok);
  Model("inline_payload").assert_runs_on(kLegacy);
}

}  // namespace

int main() {
  setenv("XGR_OPTIONS", "bare,use_graph_runtime=true,,misspelt=1,weight_cache_enabled=maybe,workspace_sharing_mode=1",
         1);
  capture_log();
  const CMUnitTest tests[] = {
      cmocka_unit_test(good_entries_set_the_initial_options),
      cmocka_unit_test(bad_entries_are_logged_and_skipped),
      cmocka_unit_test(set_option_wins_over_the_environment),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
