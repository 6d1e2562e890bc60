// Runs the chains of a parsed payload on libmlx, on its default device.
#ifndef XGR_MLX_INTERPRETER_H
#define XGR_MLX_INTERPRETER_H

#include <mlx/mlx.h>

#include <optional>
#include <unordered_map>
#include <vector>

#include "flatbuffer/mlx/program.h"

namespace xgr::mlx {

namespace mx = ::mlx::core;

mx::Dtype to_mlx(xgr_dtype dtype);

// What the slots hold in one call. Reading one that is not assigned throws.
struct Slots {
  std::unordered_map<int64_t, mx::array> tensors;
  std::unordered_map<int64_t, int> scalars;

  const mx::array& tensor(int64_t slot) const;
  int scalar(int64_t slot) const;
};

// One node's fields by name, with the slots that they refer to.
struct Node {
  const xgr_mlx_program& program;
  const xgr_mlx_node& node;
  Slots& slots;

  const xgr_mlx_field& field(const char* name) const { return *xgr_mlx_find_field(&node, name); }
  bool has(const char* name) const { return field(name).count > 0; }
  int64_t number(const char* name) const { return field(name).items->number; }
  bool holds_tensor(const char* name) const { return field(name).items->kind == XGR_MLX_TENSOR; }

  const mx::array& operator[](const char* name) const { return slots.tensor(number(name)); }
  std::optional<mx::array> optional(const char* name) const;
  std::vector<mx::array> tensors(const char* name) const;
  int integer(const char* name) const { return ints(name).at(0); }
  bool flag(const char* name) const { return number(name) != 0; }
  float real(const char* name) const;
  std::vector<int> ints(const char* name) const;
  mx::Shape shape(const char* name) const;
  std::vector<int> spatial(const char* name) const;
  mx::Dtype dtype(const char* name) const { return to_mlx(static_cast<xgr_dtype>(number(name))); }

  // Assign the field `out`. A scalar must fit 32 bits.
  void give(const mx::array& result) const { slots.tensors.insert_or_assign(number("out"), result); }
  void give(int64_t result) const;
};

using Action = void (*)(const Node&);

// NULL for a node that the bridge lacks.
Action find_action(const char* name);

void run_chain(const xgr_mlx_program& program, int64_t chain, Slots& slots);

}  // namespace xgr::mlx

#endif
