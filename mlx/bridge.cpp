// backend/mlx/bridge.h on libmlx: copies tensors in and out, and turns exceptions into statuses.
#include <cstdio>
#include <cstring>
#include <memory>
#include <mutex>

#include "backend/mlx/bridge.h"
#include "interpreter.h"

using xgr::mlx::Slots;
namespace mx = mlx::core;

struct xgr_mlx_model {
  const xgr_mlx_program& program;
  Slots initial;  // The constants and the buffers, as the init chain leaves them.
};

namespace {

std::mutex turn;

template <typename Work>
xgr_status guarded(xgr_status on_failure, xgr_error* error, const Work& work) {
  try {
    const std::lock_guard lock(turn);
    work();
    return XGR_OK;
  } catch (const std::exception& failure) {
    std::snprintf(error->message, sizeof error->message, "MLX: %s", failure.what());
    return dynamic_cast<const std::bad_alloc*>(&failure) != nullptr ? XGR_OUT_OF_MEMORY : on_failure;
  }
}

mx::Shape shape_of(const xgr_mlx_tensor& tensor) { return {tensor.dims, tensor.dims + tensor.rank}; }

mx::array copy_in(const xgr_mlx_tensor& tensor) {
  mx::array copy = mx::zeros(shape_of(tensor), xgr::mlx::to_mlx(tensor.dtype));
  if (tensor.data == nullptr || copy.size() == 0) {
    return copy;
  }
  copy = mx::array(mx::allocator::Data(mx::allocator::malloc(copy.nbytes())), copy.shape(), copy.dtype());
  std::memcpy(copy.data<char>(), tensor.data, copy.nbytes());
  return copy;
}

std::unique_ptr<xgr_mlx_model> create(const xgr_mlx_program& program) {
  auto model = std::make_unique<xgr_mlx_model>(xgr_mlx_model{program, {}});
  for (uint32_t slot = 0; slot < program.first_buffer + program.buffer_count; slot++) {
    if (slot < program.constant_count || slot >= program.first_buffer) {
      model->initial.tensors.emplace(slot, copy_in(program.tensors[slot]));
    }
  }
  if (program.init_chain >= 0) {
    xgr::mlx::run_chain(program, program.init_chain, model->initial);
  }
  for (auto& [slot, array] : model->initial.tensors) {
    array.eval();
  }
  return model;
}

Slots bind(const xgr_mlx_model& model, const xgr_mlx_tensor* sources) {
  const xgr_mlx_program& program = model.program;
  Slots slots = model.initial;
  for (uint32_t i = 0; i < program.inputs.count; i++) {
    const xgr_mlx_item& slot = program.inputs.items[i];
    if (slot.kind == XGR_MLX_TENSOR) {
      slots.tensors.insert_or_assign(slot.number, copy_in(sources[i]));
    } else {
      slots.scalars[slot.number] = mx::astype(copy_in(sources[i]), mx::int32).item<int>();
    }
  }
  const xgr_mlx_tensor* buffers = sources + program.inputs.count;
  for (uint32_t i = 0; i < program.buffer_count; i++) {
    if (program.init_chain < 0 || *static_cast<const bool*>(buffers[program.buffer_count].data)) {
      slots.tensors.insert_or_assign(program.first_buffer + i, copy_in(buffers[i]));
    }
  }
  return slots;
}

void describe(const mx::array& array, xgr_mlx_tensor& result) {
  if (array.ndim() != result.rank || (result.data != nullptr && array.shape() != shape_of(result))) {
    throw std::invalid_argument("a result does not have the shape that the payload declares");
  }
  std::copy(array.shape().begin(), array.shape().end(), result.dims);
}

void execute(const xgr_mlx_model& model, const xgr_mlx_tensor* sources, xgr_mlx_tensor* results) {
  const xgr_mlx_program& program = model.program;
  Slots slots = bind(model, sources);
  xgr::mlx::run_chain(program, program.main_chain, slots);
  std::vector<mx::array> wanted;
  std::vector<void*> places;
  for (uint32_t i = 0; i < program.outputs.count + program.buffer_count; i++) {
    const int64_t slot =
        i < program.outputs.count ? program.outputs.items[i].number : program.first_buffer + i - program.outputs.count;
    const mx::array array = slot < program.tensor_count ? slots.tensor(slot) : mx::array(slots.scalar(slot));
    describe(array, results[i]);
    if (results[i].data != nullptr && array.size() > 0) {
      wanted.push_back(mx::contiguous(mx::astype(array, xgr::mlx::to_mlx(results[i].dtype))));
      places.push_back(const_cast<void*>(results[i].data));
    }
  }
  slots = {};  // So that MLX may reuse the memory of what is no longer needed.
  mx::eval(wanted);
  for (size_t i = 0; i < wanted.size(); i++) {
    std::memcpy(places[i], wanted[i].data<char>(), wanted[i].nbytes());
  }
}

bool runs(const char* node_name) {
  xgr_error unused;
  bool is_known = false;
  guarded(XGR_INTERNAL, &unused, [&] { is_known = xgr::mlx::find_action(node_name) != nullptr; });
  return is_known;
}

xgr_status load(const xgr_mlx_program* program, xgr_mlx_model** out_model, xgr_error* error) {
  return guarded(XGR_INVALID_MODEL, error, [&] { *out_model = create(*program).release(); });
}

void destroy(void* model) {
  const std::lock_guard lock(turn);
  delete static_cast<xgr_mlx_model*>(model);
}

xgr_status run(const xgr_mlx_model* model, const xgr_mlx_tensor* sources, xgr_mlx_tensor* results, xgr_error* error) {
  return guarded(XGR_INVALID_ARGUMENT, error, [&] { execute(*model, sources, results); });
}

}  // namespace

const xgr_mlx_bridge xgr_mlx_on_libmlx = {runs, load, destroy, run};
