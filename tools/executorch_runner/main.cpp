// Runs a .pte file through ExecuTorch's Module, with the file mapped. It takes xgr's command line:
//
//   executorch_runner run   MODEL.pte [LOAD] CALL [--then CALL]...
//   executorch_runner bench MODEL.pte [LOAD] CALL [--seconds S] --json
//
// Options become runtime specs. It links the stock XnnpackBackend, so LD_PRELOAD can put the plug-in in its place.

#include <executorch/extension/module/module.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "tensors.h"
#include "xgr/program.h"
extern "C" {
#include "xgr/arguments.h"
}

namespace {

namespace et = executorch::runtime;
using executorch::extension::Module;
using Clock = std::chrono::steady_clock;

constexpr size_t kMinRuns = 3;
constexpr int kExitUsage = 2;

void require(bool condition, const std::string& message) {
  if (!condition) {
    throw std::runtime_error(message);
  }
}

void require_ok(et::Error error, const char* step) {
  if (error != et::Error::Ok) {
    throw std::runtime_error(std::string(step) + " failed: " + et::to_string(error));
  }
}

std::string method_of(const call_arguments& call) { return call.method != nullptr ? call.method : "forward"; }

et::BackendOption runtime_spec(const xgr_option& option) {
  et::BackendOption spec;
  std::snprintf(spec.key, sizeof spec.key, "%s", option.key);
  if (option.type == XGR_OPTION_BOOL) {
    spec.value = option.number != 0;
  } else if (option.type == XGR_OPTION_INT) {
    spec.value = static_cast<int>(option.number);
  } else {
    auto& text = spec.value.emplace<std::array<char, et::kMaxOptionValueLength>>();
    std::snprintf(text.data(), text.size(), "%s", option.string);
  }
  return spec;
}

void load_method(Module& module, const arguments& parsed, const std::string& method) {
  std::vector<et::BackendOption> specs;
  for (size_t i = 0; i < parsed.option_count; i++) {
    if (parsed.options[i].method == nullptr || parsed.options[i].method == method) {
      specs.push_back(runtime_spec(parsed.options[i]));
    }
  }
  et::LoadBackendOptionsMap options;
  require_ok(options.set_options("XnnpackBackend", {specs.data(), specs.size()}), "setting options");
  require_ok(module.load_method(method, nullptr, nullptr, &options), "loading");
}

// A call of a loaded method, with its inputs read.
class Call {
 public:
  Call(Module& module, const call_arguments& call) : module_(module), method_(method_of(call)) {
    const et::MethodMeta meta = *module.method_meta(method_);
    for (size_t i = 0; i < meta.num_inputs(); i++) {
      if (*meta.input_tag(i) != et::Tag::Tensor) {
        inputs_.push_back(fixed_input(i));
        continue;
      }
      require(tensors_.size() < call.input_count, "too few inputs");
      tensors_.push_back(xgr::host::read_tensor(call.inputs[tensors_.size()], *meta.input_tensor_meta(i)));
      inputs_.emplace_back(*tensors_.back());
    }
    require(tensors_.size() == call.input_count, "too many inputs");
  }

  std::vector<et::EValue> operator()() const {
    auto outputs = module_.execute(method_, inputs_);
    require_ok(outputs.error(), "the call");
    return std::move(*outputs);
  }

 private:
  // ExecuTorch wants the value that was fixed at export, and only deprecated calls tell it.
  et::EValue fixed_input(size_t index) const {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    return (*module_.method(method_))->get_input(index);
#pragma GCC diagnostic pop
  }

  Module& module_;
  std::string method_;
  std::vector<executorch::extension::TensorPtr> tensors_;
  std::vector<et::EValue> inputs_;
};

// An output that the exporter did not plan needs memory from the caller.
void provide_outputs(Module& module, const std::string& method, std::vector<executorch::extension::TensorPtr>& kept) {
  const et::MethodMeta meta = *module.method_meta(method);
  for (size_t i = 0; i < meta.num_outputs(); i++) {
    if (*meta.output_tag(i) != et::Tag::Tensor) {
      continue;
    }
    const et::TensorInfo info = *meta.output_tensor_meta(i);
    if (!info.is_memory_planned()) {
      kept.push_back(executorch::extension::empty({info.sizes().begin(), info.sizes().end()}, info.scalar_type()));
      require_ok(module.set_output(method, kept.back(), i), "setting an output");
    }
  }
}

void run(Module& module, const arguments& parsed) {
  std::vector<executorch::extension::TensorPtr> output_memory;
  for (const call_arguments& words : et::Span<call_arguments>(parsed.calls, parsed.call_count)) {
    require(words.output_dir != nullptr, "run needs --output-dir");
    load_method(module, parsed, method_of(words));
    provide_outputs(module, method_of(words), output_memory);
    const Call call(module, words);
    const std::vector<et::EValue> outputs = call();
    std::filesystem::create_directories(words.output_dir);
    for (size_t i = 0; i < outputs.size(); i++) {
      xgr::host::write_value(words.output_dir + ("/output_" + std::to_string(i) + ".npy"), outputs[i]);
    }
  }
}

template <typename Work>
double time_ms(const Work& work) {
  const Clock::time_point start = Clock::now();
  work();
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

// Not getrusage: its figure starts at the size of the parent that forked this process.
double peak_rss_mb() {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") {
      status >> kilobytes;
    }
  }
  return kilobytes / 1024;
}

void bench(Module& module, const arguments& parsed) {
  const double load_ms = time_ms([&] { load_method(module, parsed, method_of(parsed.calls[0])); });
  std::vector<executorch::extension::TensorPtr> output_memory;
  provide_outputs(module, method_of(parsed.calls[0]), output_memory);
  const Call call(module, parsed.calls[0]);
  const double first_ms = time_ms(call);
  std::vector<double> times;
  double total_ms = 0;
  while (total_ms < 1000 * parsed.seconds || times.size() < kMinRuns) {
    total_ms += times.emplace_back(time_ms(call));
  }
  std::sort(times.begin(), times.end());
  const double median_ms = (times[times.size() / 2] + times[(times.size() - 1) / 2]) / 2;
  std::printf(R"({"load_ms": %g, "first_ms": %g, "best_ms": %g, "median_ms": %g, "runs": %zu, "peak_rss_mb": %g})"
              "\n",
              load_ms, first_ms, times.front(), median_ms, times.size(), peak_rss_mb());
}

// The exporter keeps the state that methods share in a second arena, and the file has no flag for it.
bool has_shared_state(const char* path) {
  Module module(path, Module::LoadMode::Mmap);
  const auto names = module.method_names();
  return names.ok() && std::any_of(names->begin(), names->end(), [&](const std::string& name) {
           const auto meta = module.method_meta(name);
           return meta.ok() && meta->num_memory_planned_buffers() > 1;
         });
}

int perform(void (*subcommand)(Module&, const arguments&), const arguments& parsed) {
  try {
    require(parsed.thread_count == 0 ||
                executorch::extension::threadpool::get_threadpool()->_unsafe_reset_threadpool(parsed.thread_count),
            "cannot set the thread count");
    std::vector<std::string> data_files;
    for (size_t i = 0; i < parsed.data_count; i++) {
      data_files.emplace_back(parsed.data[i].path);
    }
    Module module(parsed.model, data_files, Module::LoadMode::Mmap, nullptr, nullptr, nullptr,
                  parsed.call_count > 1 && has_shared_state(parsed.model));
    subcommand(module, parsed);
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "executorch_runner: %s\n", error.what());
    return EXIT_FAILURE;
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view name = argc > 1 ? argv[1] : "";
  const bool benches = name == "bench";
  const unsigned flags = FLAG_DATA | FLAG_OPTION | FLAG_THREADS | FLAG_METHOD | FLAG_INPUT |
                         (benches ? FLAG_SECONDS | FLAG_JSON : FLAG_OUTPUT_DIR | FLAG_THEN);
  arguments parsed{};
  int status = benches || name == "run" ? arguments_parse(argv[1], flags, argv + 2, argc - 2, &parsed) : kExitUsage;
  if (status == kExitUsage || parsed.help) {
    std::fputs("Usage: executorch_runner run|bench MODEL.pte [FLAG]...; the flags are those of xgr --help\n", stderr);
  } else if (status == EXIT_SUCCESS) {
    status = perform(benches ? bench : run, parsed);
  }
  arguments_free(&parsed);
  return status;
}
