#include "session.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "streams.h"

namespace xgr::mlx {
namespace {

mx::Shape shape_of(const xgr_mlx_tensor& tensor) { return {tensor.dims, tensor.dims + tensor.rank}; }

bool has_contents(const xgr_mlx_tensor& tensor) {
  return tensor.data != nullptr && std::count(tensor.dims, tensor.dims + tensor.rank, 0) == 0;
}

mx::array zeros_like(const xgr_mlx_tensor& tensor, mx::Stream stream) {
  return mx::zeros(shape_of(tensor), to_mlx(tensor.dtype), stream);
}

// Into memory of MLX's own, which it may then update in place.
mx::array copy_of(const void* data, const mx::array& like) {
  mx::array copy(mx::allocator::malloc(like.nbytes()), like.shape(), like.dtype());
  if (copy.buffer().ptr() == nullptr) {
    throw std::bad_alloc();
  }
  std::memcpy(copy.data<char>(), data, copy.nbytes());
  return copy;
}

mx::array copy_of(const xgr_mlx_tensor& tensor, mx::Stream stream) {
  const mx::array zeros = zeros_like(tensor, stream);
  return has_contents(tensor) ? copy_of(tensor.data, zeros) : zeros;
}

// MLX reads it where it is if the device can, and otherwise copies it.
mx::array borrow(const xgr_mlx_tensor& tensor, mx::Stream stream) {
  return has_contents(tensor)
             ? mx::array(const_cast<void*>(tensor.data), shape_of(tensor), to_mlx(tensor.dtype), [](void*) {})
             : zeros_like(tensor, stream);
}

mx::array dense(const mx::array& array, mx::Stream stream) { return mx::contiguous(array, false, stream); }

// Gives the tensors among the inputs, which must be kept until the call ends, or MLX might write over them.
std::vector<mx::array> bind_inputs(Call& call, const xgr_mlx_tensor* sources) {
  std::vector<mx::array> inputs;
  for (const xgr_mlx_item& slot : std::span(call.program.inputs.items, call.program.inputs.count)) {
    const xgr_mlx_tensor& source = *sources++;
    if (slot.kind == XGR_MLX_TENSOR) {
      call.slots.tensors[slot.number] = inputs.emplace_back(borrow(source, call.stream));
    } else {
      const int64_t number = source.data != nullptr ? *static_cast<const int64_t*>(source.data) : 0;
      require(std::in_range<int>(number), "an int input does not fit MLX's 32-bit scalars");
      call.slots.scalars[slot.number] = static_cast<int>(number);
    }
  }
  return inputs;
}

// What outlasts the call must not lie in the caller's memory.
void detach_from(const std::vector<mx::array>& inputs, std::vector<mx::array>& arrays, mx::Stream stream) {
  for (mx::array& array : arrays) {
    const auto is_under_it = [&](const mx::array& input) { return input.data_shared_ptr() == array.data_shared_ptr(); };
    if (array.size() > 0 && std::ranges::any_of(inputs, is_under_it)) {
      mx::array whole = dense(array, stream);
      whole.eval();
      array = copy_of(whole.data<char>(), whole);
    }
  }
}

std::vector<mx::array> new_states(const Call& call) {
  std::vector<mx::array> states;
  for (uint32_t i = 0; i < xgr_mlx_state_count(&call.program); i++) {
    const xgr_mlx_tensor& declared = *xgr_mlx_state_tensor(&call.program, i);
    const mx::array& state = call.slots.tensor(xgr_mlx_state_slot(&call.program, i));
    require(state.shape() == shape_of(declared), "a mutable buffer does not keep its shape");
    states.push_back(mx::astype(state, to_mlx(declared.dtype), call.stream));
  }
  return states;
}

// It also gives each of the request's results its dims.
std::vector<mx::array> results_of(const Call& call, const std::vector<mx::array>& states, const xgr_mlx_call& request) {
  const xgr_mlx_field& outputs = call.program.outputs;
  std::vector<mx::array> results;
  for (uint32_t i = 0; i < request.result_count; i++) {
    const mx::array array = i >= outputs.count ? states[i - outputs.count]
                            : outputs.items[i].kind == XGR_MLX_TENSOR
                                ? call.slots.tensor(outputs.items[i].number)
                                : mx::array(call.slots.scalar(outputs.items[i].number));
    require(array.ndim() == request.results[i].rank, "a result does not have the rank that the payload declares");
    std::ranges::copy(array.shape(), request.results[i].dims);
    results.push_back(dense(mx::astype(array, to_mlx(request.results[i].dtype), call.stream), call.stream));
  }
  return results;
}

}  // namespace

mx::Device::DeviceType device_type(xgr_mlx_device device) {
  return device == XGR_MLX_CPU ? mx::Device::cpu : device == XGR_MLX_GPU ? mx::Device::gpu : mx::default_device().type;
}

Model::Model(const xgr_mlx_program& parsed, xgr_mlx_options options)
    : program(parsed),
      device(device_type(options.device)),
      clear_cache_interval(options.clear_cache_interval),
      initial(parsed) {
  const Lease lease(device);
  Call call{program, Slots(program), lease.stream, 0, [] {}, {}};
  std::vector<int64_t> kept;
  for (uint32_t slot = 0; slot < program.first_buffer + program.buffer_count; slot++) {
    if (slot < program.constant_count || (slot >= program.first_buffer && program.init_uses_buffers)) {
      call.slots.tensors[slot] = copy_of(program.tensors[slot], lease.stream);
      kept.push_back(slot);
    }
  }
  if (program.init_chain >= 0) {
    call.run_chain(program.init_chain);
  }
  std::vector<mx::array> arrays;
  for (const int64_t slot : kept) {
    initial.tensors[slot] = arrays.emplace_back(call.slots.tensor(slot));
  }
  call.finish(arrays);
}

// Until the flag after them is set, the buffers are what the init chain has made.
void Session::read_states(const xgr_mlx_tensor* sources, mx::Stream stream) {
  const xgr_mlx_program& program = model_.program;
  const uint32_t count = xgr_mlx_state_count(&program);
  const bool is_first_call =
      program.init_uses_buffers && (sources[count].data == nullptr || !*static_cast<const bool*>(sources[count].data));
  std::vector<mx::array> states;
  for (uint32_t i = 0; i < count; i++) {
    states.push_back(is_first_call && i < program.buffer_count ? model_.initial.tensor(xgr_mlx_state_slot(&program, i))
                                                               : copy_of(sources[i], stream));
  }
  states_ = std::move(states);
  has_unwritten_states_ = false;
}

void Session::compute(const xgr_mlx_call& request) {
  const xgr_mlx_program& program = model_.program;
  const Lease lease(model_.device);
  const auto let_go_of_states = [&] {
    if (!request.only_shapes && !states_.empty()) {
      *request.has_changed_state = true;
      states_.clear();
    }
  };
  Call call{program, model_.initial, lease.stream, request.entropy, let_go_of_states, {}};
  const std::vector<mx::array> inputs = bind_inputs(call, request.sources);
  if (states_.empty() && !request.only_shapes) {
    read_states(request.sources + program.inputs.count, lease.stream);
  }
  for (uint32_t i = 0; i < xgr_mlx_state_count(&program); i++) {
    call.slots.tensors[xgr_mlx_state_slot(&program, i)] =
        states_.empty() ? borrow(request.sources[program.inputs.count + i], lease.stream) : states_[i];
  }
  call.run_chain(program.main_chain);
  std::vector<mx::array> states = new_states(call);
  std::vector<mx::array> results = results_of(call, states, request);
  if (request.only_shapes) {
    return;
  }
  call.slots.tensors.clear();
  let_go_of_states();
  std::vector<mx::array> wanted = results;
  wanted.insert(wanted.end(), states.begin(), states.end());
  call.finish(std::move(wanted));
  detach_from(inputs, results, lease.stream);
  detach_from(inputs, states, lease.stream);
  results_ = std::move(results);
  states_ = std::move(states);
  has_unwritten_states_ = true;
}

void Session::run(const xgr_mlx_call& request) {
  results_.clear();
  compute(request);
  for (size_t i = 0; i < results_.size(); i++) {
    request.results[i].data = results_[i].size() > 0 ? results_[i].data<char>() : nullptr;
  }
  if (!request.only_shapes && model_.clear_cache_interval > 0 && ++call_count_ % model_.clear_cache_interval == 0) {
    mx::clear_cache();
  }
}

void Session::write_states(const xgr_mlx_tensor* places) {
  if (!has_unwritten_states_) {
    return;
  }
  const Lease lease(model_.device);
  for (size_t i = 0; i < states_.size(); i++) {
    mx::array whole = dense(states_[i], lease.stream);
    whole.eval();
    if (whole.size() > 0) {
      std::memcpy(const_cast<void*>(places[i].data), whole.data<char>(), whole.nbytes());
    }
  }
  has_unwritten_states_ = false;
}

}  // namespace xgr::mlx
