// ExecuTorch's XnnpackBackend, MLXBackend, NativeBackend and CpuBackend, over xgr/backend.h. Linking or loading this
// file registers them. It keeps no state between delegates: the options, the sharing and the locks are the library's.
#include "xgr/backend.h"

#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/kernel/thread_parallel_interface.h>
#include <executorch/runtime/platform/runtime.h>

#ifdef ET_USE_THREADPOOL
#include <executorch/extension/threadpool/threadpool_guard.h>
#endif

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>

#include "arguments.h"
#include "named_data.h"
#include "options.h"
#include "profiler.h"
#include "status.h"

namespace xgr::plugin {
namespace {

namespace et = executorch::runtime;

constexpr const char* kBackendId = "XnnpackBackend";

struct Delegate {
  NamedData data;
  Arguments arguments;
  xgr_delegate* handle = nullptr;

  ~Delegate() { xgr_delegate_destroy(handle); }
};

// As in the stock backend, the count and the guard at load time hold for the delegate's life.
size_t host_thread_count() {
#ifdef ET_USE_THREADPOOL
  if (executorch::extension::threadpool::NoThreadPoolGuard::is_enabled()) {
    return 1;
  }
#endif
  return static_cast<size_t>(executorch::extension::get_thread_count());
}

void run_on_host(void* /*context*/, void (*task)(void*, size_t), void* argument, size_t count) {
  (void)executorch::extension::parallel_for(0, static_cast<int64_t>(count), 1, [=](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; index++) {
      task(argument, static_cast<size_t>(index));
    }
  });
}

const char* method_subject(const char* method_name) { return method_name != nullptr ? method_name : kBackendId; }

et::Error load(et::BackendInitContext& context, const et::FreeableBuffer& payload, Delegate& delegate) {
  const std::vector<xgr_option> specs = borrow_options(context.runtime_specs());
  xgr_delegate_options options{};
  options.struct_size = sizeof options;
  options.runtime_specs = specs.data();
  options.runtime_spec_count = specs.size();
  options.thread_count = host_thread_count();
  options.shares_threads = true;
  options.host_threads.run = run_on_host;
  options.model = context.get_runtime_allocator();
  delegate.data.offer(context.get_named_data_map(), options);
  xgr_error error;
  const xgr_status status = xgr_delegate_init(payload.data(), payload.size(), &options, &delegate.handle, &error);
  return report(status, error, method_subject(context.get_method_name()));
}

bool is_unknown_version(const et::CompileSpec& spec) {
  const uint32_t known = 1;
  return std::strcmp(spec.key, "cpu_delegate_version") == 0 &&
         (spec.value.nbytes != sizeof known || std::memcmp(spec.value.buffer, &known, sizeof known) != 0);
}

class Backend final : public et::BackendInterface {
 public:
  bool is_available() const override { return true; }

  et::Result<et::DelegateHandle*> init(et::BackendInitContext& context, et::FreeableBuffer* payload,
                                       et::ArrayRef<et::CompileSpec> compile_specs) const override {
    ET_CHECK_OR_RETURN_ERROR(std::none_of(compile_specs.begin(), compile_specs.end(), is_unknown_version),
                             DelegateInvalidCompatibility, "xgr: the delegate's cpu_delegate_version is not 1");
    apply_environment_once();
    std::unique_ptr<Delegate> delegate(new (std::nothrow) Delegate);
    const et::Error error = delegate ? load(context, *payload, *delegate) : et::Error::MemoryAllocationFailed;
    payload->Free();
    if (error != et::Error::Ok) {
      return error;
    }
    return delegate.release();
  }

  et::Error execute(et::BackendExecutionContext& context, et::DelegateHandle* handle,
                    et::Span<et::EValue*> values) const override {
    Delegate& delegate = *static_cast<Delegate*>(handle);
    Profiler profiler(context.event_tracer());
    xgr_error error;
    const xgr_status status = xgr_delegate_execute_observed(delegate.handle, delegate.arguments.describe(values),
                                                            values.size(), profiler.observation(), &error);
    return status == XGR_OK ? delegate.arguments.resize_outputs(values)
                            : report(status, error, method_subject(context.get_method_name()));
  }

  void destroy(et::DelegateHandle* handle) const override { delete static_cast<Delegate*>(handle); }

  et::Error set_option(et::BackendOptionContext& /*context*/, const et::Span<et::BackendOption>& options) override {
    apply_environment_once();
    const std::vector<xgr_option> borrowed = borrow_options({options.data(), options.size()});
    xgr_error error;
    return report(xgr_backend_set_options(borrowed.data(), borrowed.size(), &error), error, "set_option");
  }

  et::Error get_option(et::BackendOptionContext& /*context*/, et::Span<et::BackendOption>& options) override {
    apply_environment_once();
    for (et::BackendOption& option : options) {
      ET_CHECK_OK_OR_RETURN_ERROR(read_option(option));
    }
    return et::Error::Ok;
  }
};

// The backend is never destroyed, as a method in a static variable may outlive this file's statics.
bool register_backend() noexcept {
  alignas(Backend) static char storage[sizeof(Backend)];
  auto* backend = new (storage) Backend;
  for (const char* id : {"MLXBackend", "NativeBackend", "CpuBackend"}) {
    if (et::get_backend_class(id) == nullptr) {
      (void)et::register_backend({id, backend});
    }
  }
  if (et::register_backend({kBackendId, backend}) == et::Error::Ok) {
    return true;
  }
  et::runtime_init();  // For the log.
  ET_LOG(Error, "xgr: cannot register %s: load the plug-in in place of the stock backend, not after it", kBackendId);
  return false;
}

[[maybe_unused]] const bool registered = register_backend();

}  // namespace
}  // namespace xgr::plugin
