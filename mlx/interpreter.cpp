#include "interpreter.h"

#include <algorithm>
#include <span>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>

#include "nodes.h"

namespace xgr::mlx {

mx::Dtype to_mlx(xgr_dtype dtype) {
  static const std::unordered_map<xgr_dtype, mx::Dtype> dtypes = {
      {XGR_FLOAT32, mx::float32}, {XGR_FLOAT16, mx::float16}, {XGR_BFLOAT16, mx::bfloat16}, {XGR_FLOAT64, mx::float64},
      {XGR_BOOL, mx::bool_},      {XGR_INT8, mx::int8},       {XGR_INT16, mx::int16},       {XGR_INT32, mx::int32},
      {XGR_INT64, mx::int64},     {XGR_UINT8, mx::uint8},     {XGR_UINT16, mx::uint16},     {XGR_UINT32, mx::uint32},
      {XGR_UINT64, mx::uint64}};
  const auto found = dtypes.find(dtype);
  if (found == dtypes.end()) {
    throw std::invalid_argument("MLX lacks one of the types");
  }
  return found->second;
}

int index_within(int index, int count) {
  require(index >= -count && index < count, "an axis or an index is out of range");
  return index < 0 ? index + count : index;
}

// Both lists are indexed by the slot's number, in which the scalars follow the tensors, and the caches follow those.
Slots::Slots(const xgr_mlx_program& program)
    : tensors(program.tensor_count + program.scalar_count + 2 * program.cache_count), scalars(tensors.size()) {}

template <typename Contents>
static const Contents& assigned(const std::optional<Contents>& slot) {
  require(slot.has_value(), "a slot is read before it is assigned");
  return *slot;
}

const mx::array& Slots::tensor(int64_t slot) const { return assigned(tensors[slot]); }
int Slots::scalar(int64_t slot) const { return assigned(scalars[slot]); }

void Call::run_chain(int64_t chain) {
  for (const xgr_mlx_node& node : std::span(program.chains[chain].nodes, program.chains[chain].count)) {
    try {
      action_of(node)({*this, node, stream});
    } catch (const std::logic_error& error) {
      throw std::invalid_argument(std::string(node.name) + ": " + error.what());
    }
  }
}

static bool is_computed(const mx::array& array) { return array.status() != mx::array::Status::unscheduled; }

static bool is_few_steps_away(const mx::array& array, int& steps_left) {
  return is_computed(array) || (steps_left-- > 0 && std::ranges::all_of(array.inputs(), [&](const mx::array& input) {
                                  return is_few_steps_away(input, steps_left);
                                }));
}

static bool is_at_hand(const mx::array& array) {
  int steps_left = 8;
  return is_few_steps_away(array, steps_left);
}

mx::array Call::force(const mx::array& numbers) const {
  if (!is_at_hand(numbers)) {
    let_go_of_states();
  }
  mx::array wide = mx::astype(numbers, mx::int64, stream);
  if (!is_computed(wide) || !wide.flags().row_contiguous) {
    wide = mx::contiguous(wide, false, stream);
  }
  wide.eval();
  return wide;
}

mx::array Call::checked(const mx::array& indices, int64_t least, int64_t end) {
  if (indices.size() == 0) {
    return indices;
  }
  if (is_at_hand(indices) || end <= 0) {
    const mx::array wide = force(indices);
    const auto [low, high] = std::ranges::minmax(std::span(wide.data<int64_t>(), wide.size()));
    require(low >= least && high < end, "an index is out of range");
    return indices;
  }
  const mx::array wide = mx::astype(indices, mx::int64, stream);
  const mx::array fits = mx::logical_and(mx::greater_equal(wide, mx::array(least), stream),
                                         mx::less(wide, mx::array(end), stream), stream);
  indices_are_in_range.push_back(mx::all(fits, stream));
  return mx::where(fits, indices, mx::array(0, indices.dtype()), stream);
}

void Call::finish(std::vector<mx::array> wanted) {
  wanted.insert(wanted.end(), indices_are_in_range.begin(), indices_are_in_range.end());
  mx::eval(wanted);
  for (mx::array& array : wanted) {
    array.wait();  // Only then may another stream or thread read it.
  }
  for (mx::array& flag : indices_are_in_range) {
    require(flag.item<bool>(), "an index that the model has computed is out of range");
  }
}

int Node::resolve(const xgr_mlx_item& item) const {
  return item.kind == XGR_MLX_SCALAR ? call.slots.scalar(item.number) : static_cast<int>(item.number);
}

std::optional<mx::array> Node::optional(const char* name) const {
  return has(name) ? std::optional((*this)[name]) : std::nullopt;
}

std::vector<mx::array> Node::tensors(const char* name) const {
  std::vector<mx::array> list;
  for (const xgr_mlx_item& item : std::span(field(name).items, field(name).count)) {
    list.push_back(call.slots.tensor(item.number));
  }
  return list;
}

std::vector<int> Node::ints(const char* name) const {
  std::vector<int> list;
  for (const xgr_mlx_item& item : std::span(field(name).items, field(name).count)) {
    list.push_back(resolve(item));
  }
  return list;
}

float Node::real(const char* name) const {
  const xgr_mlx_item& item = *field(name).items;
  return static_cast<float>(item.kind == XGR_MLX_SCALAR ? call.slots.scalar(item.number) : item.real);
}

mx::Shape Node::shape(const char* name) const {
  const std::vector<int> list = ints(name);
  return {list.begin(), list.end()};
}

int Node::positive(const char* name) const {
  const int value = integer(name);
  if (value < 1) {
    throw std::invalid_argument(std::string(name) + " is " + std::to_string(value));
  }
  return value;
}

std::vector<int> Node::spatial(const char* name) const {
  int64_t numbers[3] = {};
  const uint32_t count = xgr_mlx_spatial_field(&node, name, numbers);
  return {numbers, numbers + count};
}

void Node::give(int64_t result) const {
  if (!std::in_range<int>(result)) {
    throw std::invalid_argument(std::to_string(result) + " does not fit MLX's 32-bit scalars");
  }
  call.slots.scalars[number("out")] = static_cast<int>(result);
}

}  // namespace xgr::mlx
