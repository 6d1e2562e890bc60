#include <executorch/runtime/platform/platform.h>
#include <executorch/runtime/platform/runtime.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iterator>
#include <mutex>

#include "host.h"

namespace {

constexpr const char* kBackendId = "XnnpackBackend";

std::mutex log_mutex;
std::string log_text;

void keep_message(et_timestamp_t /*time*/, et_pal_log_level_t level, const char* /*file*/, const char* /*function*/,
                  size_t /*line*/, const char* message, size_t size) {
  const std::lock_guard<std::mutex> lock(log_mutex);
  if (level == kError) {
    log_text.append(message, size).push_back('\n');
  }
}

void free_segment(void* live_bytes, void* data, size_t size) {
  if (live_bytes != nullptr) {
    *static_cast<size_t*>(live_bytes) -= size;
  }
  explicit_bzero(data, size);
  std::free(data);
}

bool are_close(const executorch::aten::Tensor& actual, const executorch::aten::Tensor& expected) {
  const float* values = actual.const_data_ptr<float>();
  return actual.sizes() == expected.sizes() && actual.dim_order() == expected.dim_order() &&
         std::equal(values, values + actual.numel(), expected.const_data_ptr<float>(),
                    [](float a, float b) { return std::fabs(a - b) <= 1e-5F; });
}

}  // namespace

et::BackendOption option(const char* key, et::OptionValue value) {
  et::BackendOption result;
  std::snprintf(result.key, sizeof result.key, "%s", key);
  result.value = value;
  return result;
}

et::BackendOption text_option(const char* key, const std::string& text) {
  std::array<char, et::kMaxOptionValueLength> value{};
  text.copy(value.data(), value.size() - 1);
  return option(key, value);
}

et::Error set_options(Options options) { return et::set_option(kBackendId, {options.data(), options.size()}); }

et::OptionValue get_option(const char* key) {
  et::BackendOption asked = option(key, -1);
  assert_error(et::get_option(kBackendId, {&asked, 1}), Ok);
  return asked.value;
}

void capture_log() {
  et::register_pal(et::PalImpl::create(keep_message, __FILE__));
  et::runtime_init();
}

void clear_log() { log_text.clear(); }

bool logged(const std::string& text) { return log_text.find(text) != std::string::npos; }

std::string fixture_path(const std::string& program, const std::string& file) {
  return XGR_FIXTURES_DIR "/programs/" + program + "/" + file;
}

std::string file_bytes(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

et::Result<et::FreeableBuffer> Loader::load(size_t offset, size_t size, const SegmentInfo& info) const {
  if (offset > bytes_.size() || size > bytes_.size() - offset) {
    return et::Error::InvalidArgument;
  }
  const bool counts = info.segment_type != SegmentInfo::Type::Program;
  counts_.loaded += counts ? size : 0;
  counts_.live += counts ? size : 0;
  void* data = std::memcpy(std::malloc(size), bytes_.data() + offset, size);
  return et::FreeableBuffer(data, size, free_segment, counts ? &counts_.live : nullptr);
}

Model::Model(const std::string& program)
    : Model(program, file_bytes(fixture_path(program, "model.pte")), file_bytes(fixture_path(program, "weights.ptd"))) {
}

Model::Model(std::string program, const std::string& pte, const std::string& ptd)
    : module(std::make_unique<Loader>(pte, segments), nullptr, nullptr, std::unique_ptr<Tracer>(tracer),
             ptd.empty() ? nullptr : std::make_unique<Loader>(ptd, segments)),
      program_(std::move(program)) {}

et::Error Model::load(const std::string& method, Options specs) {
  et::LoadBackendOptionsMap map;
  ET_CHECK_OK_OR_RETURN_ERROR(map.set_options(kBackendId, {specs.data(), specs.size()}));
  return module.load_method(method, nullptr, nullptr, &map);
}

bool Model::call_is_right(int call, const std::string& method) {
  const std::string stem = fixture_path(program_, std::to_string(call));
  const et::MethodMeta meta = *module.method_meta(method);
  std::vector<executorch::extension::TensorPtr> tensors;
  std::vector<et::EValue> inputs;
  for (size_t i = 0; i < meta.num_inputs(); i++) {
    const std::string path = stem + "_input_" + std::to_string(i) + ".npy";
    inputs.emplace_back(*tensors.emplace_back(xgr::host::read_tensor(path, *meta.input_tensor_meta(i))));
  }
  const auto expected = xgr::host::read_tensor(stem + "_output_0.npy", *meta.output_tensor_meta(0));
  tracer->events.clear();
  const auto outputs = module.execute(method, inputs);
  return outputs.ok() && are_close(outputs->front().toTensor(), *expected);
}

Path Model::path() const {
  const auto& events = tracer->events;
  const auto count = [&](const char* runner) {
    return static_cast<size_t>(
        std::count_if(events.begin(), events.end(), [&](const Event& event) { return event.name.find(runner) == 0; }));
  };
  if (events.empty()) {
    return kNeither;
  }
  if (count("legacy ") == events.size()) {
    return kLegacy;
  }
  return count("xnnpack ") + count("in_tree ") == events.size() ? kGraphRuntime : kNeither;
}

void Model::assert_runs_on(Path expected, int call, const std::string& method) {
  assert_true(call_is_right(call, method));
  assert_int_equal(path(), expected);
}
