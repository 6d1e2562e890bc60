// Runs one call of a .pte file through ExecuTorch's Module, with the file mapped. It takes part of xgr's command line:
//
//   executorch_runner run   MODEL.pte [--threads N] [--method NAME] [--input X.npy]... --output-dir DIR
//   executorch_runner bench MODEL.pte [--threads N] [--method NAME] [--input X.npy]... [--seconds S] --json
//
// It links the wheel's shared libraries, so LD_PRELOAD can put another XnnpackBackend in the stock one's place.
// It handles the arrays that bench/export writes: .npy version 1, C order, float32 or int64.

#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

// The wheel exports these from libexecutorch_threadpool.so, but does not ship their header.
namespace executorch::extension::threadpool {
class ThreadPool {
 public:
  bool _unsafe_reset_threadpool(uint32_t thread_count);
};
ThreadPool* get_threadpool();
}  // namespace executorch::extension::threadpool

namespace {

using executorch::aten::ScalarType;
using executorch::aten::SizesType;
using executorch::aten::Tensor;
using executorch::extension::Module;
using executorch::extension::TensorPtr;
using executorch::runtime::Error;
using executorch::runtime::EValue;
using Clock = std::chrono::steady_clock;

const std::string kNpyMagic("\x93NUMPY\x01\x00", 8);
constexpr size_t kOverreadSize = 128;  // XNNPACK may read past the end of an input.
constexpr size_t kMinRuns = 3;

struct Options {
  std::string command, model, output_dir, method = "forward";
  std::vector<std::string> inputs;
  uint32_t threads = 1;
  double seconds = 1;
};

void require(bool condition, const std::string& message) {
  if (!condition) {
    throw std::runtime_error(message);
  }
}

void require_ok(Error error, const char* step) {
  if (error != Error::Ok) {
    throw std::runtime_error(std::string(step) + " failed: " + executorch::runtime::to_string(error));
  }
}

void set_option(Options& options, const std::string& flag, const std::string& value) {
  if (flag == "--input") {
    options.inputs.push_back(value);
  } else if (flag == "--method") {
    options.method = value;
  } else if (flag == "--output-dir") {
    options.output_dir = value;
  } else if (flag == "--threads") {
    options.threads = std::stoul(value);
  } else {
    require(flag == "--seconds", "unknown option " + flag);
    options.seconds = std::stod(value);
  }
}

Options parse_options(const std::vector<std::string>& words) {
  require(words.size() >= 2 && (words[0] == "run" || words[0] == "bench"), "usage: run|bench MODEL.pte [OPTION]...");
  Options options;
  options.command = words[0];
  options.model = words[1];
  for (size_t i = 2; i < words.size(); i++) {
    if (words[i] != "--json") {
      require(i + 1 < words.size(), words[i] + " needs a value");
      set_option(options, words[i], words[i + 1]);
      i++;
    }
  }
  return options;
}

std::string read_npy_header(std::istream& file, const std::string& path) {
  std::string magic(kNpyMagic.size(), '\0');
  require(file.read(magic.data(), magic.size()) && magic == kNpyMagic, path + ": not a readable .npy of version 1");
  const int low = file.get(), high = file.get();
  require(file.good(), path + ": truncated");
  std::string header(low + 256 * high, '\0');
  file.read(header.data(), header.size());
  return header;
}

TensorPtr read_npy(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  const std::string header = read_npy_header(file, path);
  const std::regex form(R"('descr': '<(f4|i8)', 'fortran_order': False, 'shape': \(([\d, ]*)\))");
  std::smatch match;
  require(std::regex_search(header, match, form), path + ": not float32 or int64 in C order");
  const ScalarType type = match[1] == "f4" ? ScalarType::Float : ScalarType::Long;

  std::vector<SizesType> shape;
  size_t size = executorch::runtime::elementSize(type);
  std::istringstream dims(match[2]);
  for (std::string dim; std::getline(dims, dim, ',');) {
    shape.push_back(std::stoi(dim));
    size *= shape.back();
  }
  char* data = new char[size + kOverreadSize]();
  TensorPtr tensor =
      executorch::extension::for_blob(data, shape, type).deleter([data](void*) { delete[] data; }).make_tensor_ptr();
  require(file.read(data, size).good(), path + ": truncated");
  return tensor;
}

void write_npy(const std::string& path, const Tensor& tensor) {
  const ScalarType type = tensor.scalar_type();
  require(type == ScalarType::Float || type == ScalarType::Long, path + ": not float32 or int64");
  std::string header = type == ScalarType::Float ? "{'descr': '<f4'" : "{'descr': '<i8'";
  header += ", 'fortran_order': False, 'shape': (";
  for (const SizesType dim : tensor.sizes()) {
    header += std::to_string(dim) + ",";
  }
  header += ")}\n";
  std::ofstream file(path, std::ios::binary);
  file << kNpyMagic << static_cast<char>(header.size() % 256) << static_cast<char>(header.size() / 256) << header;
  file.write(tensor.const_data_ptr<char>(), tensor.nbytes());
  require(file.flush().good(), path + ": cannot write");
}

template <typename Work>
double time_ms(Work work) {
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

std::vector<EValue> execute(Module& module, const Options& options, const std::vector<EValue>& inputs) {
  auto outputs = module.execute(options.method, inputs);
  require_ok(outputs.error(), "the call");
  return std::move(*outputs);
}

void run(Module& module, const Options& options, const std::vector<EValue>& inputs) {
  require(!options.output_dir.empty(), "run needs --output-dir");
  const std::vector<EValue> outputs = execute(module, options, inputs);
  std::filesystem::create_directories(options.output_dir);
  for (size_t i = 0; i < outputs.size(); i++) {
    if (outputs[i].isTensor()) {
      write_npy(options.output_dir + "/output_" + std::to_string(i) + ".npy", outputs[i].toTensor());
    }
  }
}

void bench(Module& module, const Options& options, const std::vector<EValue>& inputs, double load_ms) {
  const auto call = [&] { execute(module, options, inputs); };
  const double first_ms = time_ms(call);
  std::vector<double> times;
  for (double total_ms = 0; total_ms < 1000 * options.seconds || times.size() < kMinRuns; total_ms += times.back()) {
    times.push_back(time_ms(call));
  }
  std::sort(times.begin(), times.end());
  const double median_ms = (times[times.size() / 2] + times[(times.size() - 1) / 2]) / 2;
  std::printf(R"({"load_ms": %g, "first_ms": %g, "best_ms": %g, "median_ms": %g, "runs": %zu, "peak_rss_mb": %g})"
              "\n",
              load_ms, first_ms, times.front(), median_ms, times.size(), peak_rss_mb());
}

void load_and_call(const Options& options) {
  std::vector<TensorPtr> tensors;
  std::vector<EValue> inputs;
  for (const std::string& path : options.inputs) {
    tensors.push_back(read_npy(path));
    inputs.emplace_back(*tensors.back());
  }
  require(executorch::extension::threadpool::get_threadpool()->_unsafe_reset_threadpool(options.threads),
          "cannot set the thread count");
  Module module(options.model, Module::LoadMode::Mmap);
  const double load_ms = time_ms([&] { require_ok(module.load_method(options.method), "loading"); });
  if (options.command == "run") {
    run(module, options, inputs);
  } else {
    bench(module, options, inputs, load_ms);
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    load_and_call(parse_options({argv + 1, argv + argc}));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "executorch_runner: %s\n", error.what());
    return 1;
  }
}
