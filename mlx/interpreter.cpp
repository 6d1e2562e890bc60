#include "interpreter.h"

#include <span>
#include <stdexcept>
#include <string>
#include <utility>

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

template <typename Map>
static const auto& assigned(const Map& slots, int64_t slot) {
  const auto found = slots.find(slot);
  if (found == slots.end()) {
    throw std::invalid_argument("a slot is read before it is assigned");
  }
  return found->second;
}

const mx::array& Slots::tensor(int64_t slot) const { return assigned(tensors, slot); }
int Slots::scalar(int64_t slot) const { return assigned(scalars, slot); }

std::optional<mx::array> Node::optional(const char* name) const {
  return has(name) ? std::optional((*this)[name]) : std::nullopt;
}

std::vector<mx::array> Node::tensors(const char* name) const {
  std::vector<mx::array> list;
  for (const xgr_mlx_item& item : std::span(field(name).items, field(name).count)) {
    list.push_back(slots.tensor(item.number));
  }
  return list;
}

std::vector<int> Node::ints(const char* name) const {
  std::vector<int> list;
  for (const xgr_mlx_item& item : std::span(field(name).items, field(name).count)) {
    list.push_back(item.kind == XGR_MLX_SCALAR ? slots.scalar(item.number) : static_cast<int>(item.number));
  }
  return list;
}

float Node::real(const char* name) const {
  const xgr_mlx_item& item = *field(name).items;
  return static_cast<float>(item.kind == XGR_MLX_SCALAR ? slots.scalar(item.number) : item.real);
}

mx::Shape Node::shape(const char* name) const {
  const std::vector<int> list = ints(name);
  return {list.begin(), list.end()};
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
  slots.scalars[number("out")] = static_cast<int>(result);
}

void run_chain(const xgr_mlx_program& program, int64_t chain, Slots& slots) {
  for (const xgr_mlx_node& node : std::span(program.chains[chain].nodes, program.chains[chain].count)) {
    try {
      find_action(node.name)({program, node, slots});
    } catch (const std::logic_error& error) {
      throw std::invalid_argument(std::string(node.name) + ": " + error.what());
    }
  }
}

}  // namespace xgr::mlx
