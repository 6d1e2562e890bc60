// The plug-in inside real ExecuTorch. The same tests run with it linked, preloaded, and built into the program.
#include <executorch/extension/threadpool/threadpool_guard.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <thread>

#include "host.h"

namespace {

constexpr Path kPaths[] = {kLegacy, kGraphRuntime};

et::BackendOption choose(Path path) { return option("use_graph_runtime", path == kGraphRuntime); }

void set_host_threads(uint32_t count) {
  assert_true(executorch::extension::threadpool::get_threadpool()->_unsafe_reset_threadpool(count));
}

// Ended threads stay listed for a moment, so this waits for the count to settle.
long process_thread_count() {
  for (long previous = 0;; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    const long count = std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
    if (std::exchange(previous, count) == count) {
      return count;
    }
  }
}

std::string temporary_path() {
  return std::filesystem::temp_directory_path() / ("xgr_plugin_test_" + std::to_string(getpid()));
}

int restore_defaults(void** /*state*/) {
  clear_log();
  set_host_threads(2);
  std::filesystem::remove(temporary_path());
  return static_cast<int>(
      set_options({choose(kLegacy), option("prefer_in_tree_kernel", true), option("workspace_sharing_mode", 2),
                   option("weight_cache_enabled", false), text_option("packed_cache_path", "")}));
}

void mlx_payloads_run_where_the_host_has_no_such_backend(void** /*state*/) {
  for (const Path path : kPaths) {
    assert_error(set_options({choose(path)}), Ok);
    assert_true(Model("mlx_and_xnnpack").call_is_right());
    Model dynamic("mlx_transformer");
    assert_true(dynamic.call_is_right(0) && dynamic.call_is_right(1) && dynamic.call_is_right(2));
  }
}

// It must come first: it sees the options before any test has set them.
void graph_runtime_is_off_by_default(void** /*state*/) {
  assert_false(std::get<bool>(get_option("use_graph_runtime")));
  assert_int_equal(std::get<int>(get_option("workspace_sharing_mode")), 2);
  Model("inline_payload").assert_runs_on(kLegacy);
}

void process_option_applies_to_later_loads(void** /*state*/) {
  Model earlier("inline_payload");
  assert_error(earlier.load(), Ok);
  assert_error(set_options({choose(kGraphRuntime)}), Ok);
  Model("inline_payload").assert_runs_on(kGraphRuntime);
  earlier.assert_runs_on(kLegacy);
}

void runtime_spec_puts_one_method_on_the_other_path(void** /*state*/) {
  for (const Path path : kPaths) {
    const Path other = path == kLegacy ? kGraphRuntime : kLegacy;
    assert_error(set_options({choose(path)}), Ok);
    Model model("several_methods");
    assert_error(model.load("encode", {choose(other)}), Ok);
    assert_error(model.load("decode"), Ok);
    model.assert_runs_on(other, 0, "encode");
    model.assert_runs_on(path, 1, "decode");
    model.assert_runs_on(other, 0, "encode");
  }
}

void options_read_back_with_their_types(void** /*state*/) {
  const Options options = {choose(kGraphRuntime), option("prefer_in_tree_kernel", false),
                           option("workspace_sharing_mode", 1), option("weight_cache_enabled", true),
                           text_option("packed_cache_path", std::string(et::kMaxOptionValueLength - 1, 'p'))};
  assert_error(set_options(options), Ok);
  for (const et::BackendOption& given : options) {
    assert_true(get_option(given.key) == given.value);
  }
}

void unknown_options_are_ignored(void** /*state*/) {
  assert_error(set_options({option("no_such_option", 3)}), Ok);
  assert_int_equal(std::get<int>(get_option("no_such_option")), -1);
  Model model("inline_payload");
  assert_error(model.load("forward", {option("no_such_option", 3), option("use_graph_runtime", 1)}), Ok);
  model.assert_runs_on(kLegacy);
}

void bad_option_is_refused_and_the_rest_apply(void** /*state*/) {
  assert_error(set_options({option("weight_cache_enabled", 1), choose(kGraphRuntime)}), InvalidArgument);
  assert_true(logged("xgr: set_option: ") && logged("weight_cache_enabled"));
  assert_true(std::get<bool>(get_option("use_graph_runtime")));
  assert_error(set_options({option("workspace_sharing_mode", 3)}), InvalidArgument);
  assert_error(Model("inline_payload").load("forward", {option("workspace_sharing_mode", 3)}), InvalidArgument);
}

void xnnpack_gets_every_step_unless_in_tree_is_preferred(void** /*state*/) {
  Model model("inline_payload");
  assert_error(model.load("forward", {choose(kGraphRuntime), option("prefer_in_tree_kernel", false)}), Ok);
  model.assert_runs_on(kGraphRuntime);
  for (const Event& event : model.tracer->events) {
    assert_int_equal(event.name.find("xnnpack "), 0);
  }
}

// The calls have 4, 1, 8 and 3 rows, and the bound is 8.
void outputs_shrink_and_grow_with_the_inputs(void** /*state*/) {
  for (const Path path : kPaths) {
    Model model("dynamic_batch");
    assert_error(model.load("forward", {choose(path)}), Ok);
    for (const int call : {0, 1, 2, 3, 1, 2}) {
      model.assert_runs_on(path, call);
    }
  }
}

void layouts_and_external_weights_give_pytorchs_results(void** /*state*/) {
  for (const Path path : kPaths) {
    for (const char* program : {"channels_last_image", "one_channel_image", "rank_zero", "external_weights"}) {
      Model model(program);
      assert_error(model.load("forward", {choose(path)}), Ok);
      model.assert_runs_on(path);
    }
  }
}

void unplanned_output_goes_to_the_callers_memory(void** /*state*/) {
  for (const Path path : kPaths) {
    Model model("unplanned");
    const auto output = executorch::extension::empty({2, 3});
    assert_error(model.load("forward", {choose(path)}), Ok);
    assert_error(model.module.set_output("forward", output), Ok);
    model.assert_runs_on(path);
  }
}

void payload_and_packed_weights_are_freed_after_loading(void** /*state*/) {
  for (const Path path : kPaths) {
    Model model("dynamic_batch");
    assert_error(model.load("forward", {choose(path), option("prefer_in_tree_kernel", false)}), Ok);
    assert_true(model.segments.loaded > (6 * 10 + 10 * 3) * sizeof(float));
    assert_true(model.segments.live <= (10 + 3) * sizeof(float));  // The biases may stay.
    model.assert_runs_on(path);
    assert_true(model.module.unload_forward());
    assert_int_equal(model.segments.live, 0);
  }
}

void missing_external_weights_are_refused(void** /*state*/) {
  for (const Path path : kPaths) {
    clear_log();
    Model model("external_weights", file_bytes(fixture_path("external_weights", "model.pte")), "");
    assert_error(model.load("forward", {choose(path)}), InvalidExternalData);
    assert_true(logged("xgr: forward: "));
    assert_int_equal(model.segments.live, 0);
  }
}

void damaged_payload_is_an_invalid_program(void** /*state*/) {
  std::string pte = file_bytes(fixture_path("dynamic_batch", "model.pte"));
  const size_t identifier = pte.find("XN01");
  assert_true(identifier != std::string::npos);
  pte.replace(identifier - 4, 4, "\xF0\xFF\xFF\x7F");  // The offset of the root table.
  Model model("dynamic_batch", pte, "");
  assert_error(model.load(), InvalidProgram);
  assert_true(logged("xgr: forward: "));
  assert_int_equal(model.segments.live, 0);
}

// ExecuTorch checks only the number of elements, so this shape reaches the backend.
void wrong_shape_is_refused_and_the_method_stays_usable(void** /*state*/) {
  for (const Path path : kPaths) {
    clear_log();
    Model model("dynamic_batch");
    assert_error(model.load("forward", {choose(path)}), Ok);
    assert_error(model.module.forward(executorch::extension::zeros({2, 5})).error(), InvalidArgument);
    assert_true(logged("xgr: forward: "));
    model.assert_runs_on(path, 2);
  }
}

void each_step_is_one_timed_event(void** /*state*/) {
  Model model("dynamic_batch");
  assert_error(model.load("forward", {choose(kGraphRuntime)}), Ok);
  et_timestamp_t previous_end = et::pal_current_ticks();
  model.assert_runs_on(kGraphRuntime);
  assert_int_equal(model.tracer->events.size(), 2);  // Two linear layers; the ReLU is fused.
  assert_true(model.tracer->events[0].name != model.tracer->events[1].name);
  for (const Event& event : model.tracer->events) {
    assert_true(previous_end <= event.start && event.start <= event.end);
    assert_false(event.metadata.empty());
    previous_end = event.end;
  }
  model.tracer->set_event_tracer_profiling_level(et::EventTracerProfilingLevel::kProfileMethodOnly);
  model.assert_runs_on(kNeither);
}

void delegates_use_the_hosts_threads(void** /*state*/) {
  set_host_threads(4);
  const long before = process_thread_count();
  Model model("several_methods");
  assert_error(model.load("encode", {choose(kGraphRuntime)}), Ok);
  model.assert_runs_on(kGraphRuntime, 0, "encode");
  model.assert_runs_on(kLegacy, 1, "decode");
  assert_int_equal(process_thread_count(), before);
}

void no_thread_pool_guard_starts_no_thread(void** /*state*/) {
  const long before = process_thread_count();
  const executorch::extension::threadpool::NoThreadPoolGuard guard;
  Model model("inline_payload");
  model.assert_runs_on(kLegacy);
  assert_int_equal(process_thread_count(), before);
}

void forked_child_runs(void** /*state*/) {
  assert_error(set_options({option("prefer_in_tree_kernel", false)}), Ok);
  for (const Path path : kPaths) {
    assert_error(set_options({choose(path)}), Ok);
    Model model("channels_last_image");
    assert_true(model.call_is_right());
    const pid_t child = fork();
    if (child == 0) {
      const bool is_right = model.call_is_right() && Model("dynamic_batch").call_is_right();
      _exit(is_right && process_thread_count() > 1 ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
  }
}

bool loads_and_runs_right(Path path, int sharing_mode, bool caches) {
  Model model("dynamic_batch");
  const Options specs = {choose(path), option("workspace_sharing_mode", sharing_mode),
                         option("weight_cache_enabled", caches)};
  return model.load("forward", specs) == et::Error::Ok && model.call_is_right(1) && model.call_is_right(2) &&
         model.path() == path;
}

void threads_load_run_and_unload_at_once(void** /*state*/) {
  constexpr int kThreads = 4;
  constexpr int kRounds = 12;
  std::atomic<int> right_count{0};
  std::thread threads[kThreads];
  for (int index = 0; index < kThreads; index++) {
    threads[index] = std::thread([&right_count, index] {
      for (int round = 0; round < kRounds; round++) {
        right_count += loads_and_runs_right(kPaths[index % 2], round % 3, round % 4 != 0);
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  assert_int_equal(right_count, kThreads * kRounds);
}

et::Error run_and_save_packed_weights(Path path) {
  Model model("dynamic_batch");
  assert_error(
      model.load("forward", {choose(path), option("weight_cache_enabled", true), option("prefer_in_tree_kernel", false),
                             text_option("packed_cache_path", temporary_path())}),
      Ok);
  model.assert_runs_on(path);
  return set_options({option("save_weight_cache_on_disk", true)});
}

void packed_weights_file_is_written_once(void** /*state*/) {
  for (const Path path : kPaths) {
    std::filesystem::remove(temporary_path());
    assert_error(run_and_save_packed_weights(path), Ok);
    const std::string first = file_bytes(temporary_path());
    assert_true(first.size() > (6 * 10 + 10 * 3) * sizeof(float));
    assert_error(run_and_save_packed_weights(path), Ok);
    assert_true(file_bytes(temporary_path()) == first);
  }
}

void foreign_file_is_not_overwritten(void** /*state*/) {
  std::ofstream(temporary_path()) << "someone else's";
  assert_error(run_and_save_packed_weights(kGraphRuntime), AccessFailed);
  assert_true(file_bytes(temporary_path()) == "someone else's");
}

}  // namespace

#define TEST(name) cmocka_unit_test_teardown(name, restore_defaults)

int main() {
  unsetenv("XGR_OPTIONS");
  capture_log();
  const CMUnitTest tests[] = {
      TEST(graph_runtime_is_off_by_default),
      TEST(process_option_applies_to_later_loads),
      TEST(runtime_spec_puts_one_method_on_the_other_path),
      TEST(options_read_back_with_their_types),
      TEST(unknown_options_are_ignored),
      TEST(bad_option_is_refused_and_the_rest_apply),
      TEST(xnnpack_gets_every_step_unless_in_tree_is_preferred),
      TEST(outputs_shrink_and_grow_with_the_inputs),
      TEST(layouts_and_external_weights_give_pytorchs_results),
      TEST(unplanned_output_goes_to_the_callers_memory),
      TEST(payload_and_packed_weights_are_freed_after_loading),
      TEST(missing_external_weights_are_refused),
      TEST(damaged_payload_is_an_invalid_program),
      TEST(wrong_shape_is_refused_and_the_method_stays_usable),
      TEST(each_step_is_one_timed_event),
      TEST(delegates_use_the_hosts_threads),
      TEST(mlx_payloads_run_where_the_host_has_no_such_backend),
      TEST(no_thread_pool_guard_starts_no_thread),
      TEST(forked_child_runs),
      TEST(threads_load_run_and_unload_at_once),
      TEST(packed_weights_file_is_written_once),
      TEST(foreign_file_is_not_overwritten),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
