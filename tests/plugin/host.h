// Drives real ExecuTorch on the programs in tests/fixtures/programs. Whatever goes wrong fails the test, unless a
// function returns an Error.
#ifndef XGR_TESTS_PLUGIN_HOST_H
#define XGR_TESTS_PLUGIN_HOST_H

#include <executorch/extension/module/module.h>
#include <executorch/runtime/backend/interface.h>

#include <csetjmp>
#include <cstdarg>
#include <string>
#include <vector>

#include "executorch_runner/tensors.h"

// Last, as its macros have common names.
extern "C" {
#include <cmocka.h>
}

namespace et = executorch::runtime;

#define assert_error(actual, expected) assert_string_equal(et::to_string(actual), et::to_string(et::Error::expected))

using Options = std::vector<et::BackendOption>;

et::BackendOption option(const char* key, et::OptionValue value);
et::BackendOption text_option(const char* key, const std::string& text);

// Process-wide. A key that the backend does not know reads as -1.
et::Error set_options(Options options);
et::OptionValue get_option(const char* key);

// Redirects ExecuTorch's log. `logged` looks among the errors since `clear_log`.
void capture_log();
void clear_log();
bool logged(const std::string& text);

std::string fixture_path(const std::string& program, const std::string& file);
std::string file_bytes(const std::string& path);

struct Event {
  std::string name, metadata;
  et_timestamp_t start, end;
};

// Keeps the events of delegates, and ignores the rest.
class Tracer final : public et::EventTracer {
  using Id = et::DelegateDebugIntId;
  using Logged = et::Result<bool>;
  using Tensor = executorch::aten::Tensor;

 public:
  std::vector<Event> events;

  void log_profiling_delegate(const char* name, Id, et_timestamp_t start, et_timestamp_t end, const void* metadata,
                              size_t size) override {
    events.push_back({name, {static_cast<const char*>(metadata), size}, start, end});
  }
  void create_event_block(const char*) override {}
  et::EventTracerEntry start_profiling(const char*, et::ChainID, et::DebugHandle) override { return {}; }
  et::EventTracerEntry start_profiling_delegate(const char*, Id) override { return {}; }
  void end_profiling_delegate(et::EventTracerEntry, const void*, size_t) override {}
  void end_profiling(et::EventTracerEntry) override {}
  void track_allocation(et::AllocatorID, size_t) override {}
  et::AllocatorID track_allocator(const char*) override { return 0; }
  Logged log_evalue(const et::EValue&, et::LoggedEValueType) override { return false; }
  Logged log_intermediate_output_delegate(const char*, Id, const Tensor&) override { return false; }
  Logged log_intermediate_output_delegate(const char*, Id, et::ArrayRef<Tensor>) override { return false; }
  Logged log_intermediate_output_delegate(const char*, Id, const int&) override { return false; }
  Logged log_intermediate_output_delegate(const char*, Id, const bool&) override { return false; }
  Logged log_intermediate_output_delegate(const char*, Id, const double&) override { return false; }
  void set_delegation_intermediate_output_filter(et::EventTracerFilterBase*) override {}
};

// Counts the segments other than the program itself. They may outlive their loader.
struct SegmentBytes {
  size_t loaded = 0, live = 0;
};

// A file in memory. Each segment is a heap block of its exact size, which is spoilt when it is freed.
class Loader final : public et::DataLoader {
 public:
  Loader(std::string bytes, SegmentBytes& counts) : bytes_(std::move(bytes)), counts_(counts) {}
  et::Result<et::FreeableBuffer> load(size_t offset, size_t size, const SegmentInfo& info) const override;
  et::Result<size_t> size() const override { return bytes_.size(); }

 private:
  std::string bytes_;
  SegmentBytes& counts_;
};

enum Path { kNeither, kLegacy, kGraphRuntime };

class Model {
 public:
  // Takes weights.ptd too, if the fixture has one.
  explicit Model(const std::string& program);
  Model(std::string program, const std::string& pte, const std::string& ptd);

  et::Error load(const std::string& method = "forward", Options specs = {});

  // Makes the fixture's call of that number, and tells whether output 0 has PyTorch's shape and values.
  // It asserts nothing, so any thread may use it.
  bool call_is_right(int call = 0, const std::string& method = "forward");

  // By the events of the last call.
  Path path() const;
  void assert_runs_on(Path expected, int call = 0, const std::string& method = "forward");

  SegmentBytes segments;
  Tracer* tracer = new Tracer;
  executorch::extension::Module module;  // Owns the tracer.

 private:
  std::string program_;
};

#endif
