// Builds MLX's lazy graph from the chains of a parsed payload. Every operation is given the call's stream.
#ifndef XGR_MLX_INTERPRETER_H
#define XGR_MLX_INTERPRETER_H

#include <mlx/mlx.h>

#include <functional>
#include <optional>
#include <stdexcept>
#include <vector>

#include "flatbuffer/mlx/program.h"

namespace xgr::mlx {

namespace mx = ::mlx::core;

mx::Dtype to_mlx(xgr_dtype dtype);

inline void require(bool holds, const char* problem) {
  if (!holds) {
    throw std::invalid_argument(problem);
  }
}

// An axis or an index, which may count from the end.
int index_within(int index, int count);

// What the slots hold. Reading one that is not assigned throws.
struct Slots {
  std::vector<std::optional<mx::array>> tensors;
  std::vector<std::optional<int>> scalars;

  explicit Slots(const xgr_mlx_program& program);
  const mx::array& tensor(int64_t slot) const;
  int scalar(int64_t slot) const;
};

struct Call {
  const xgr_mlx_program& program;
  Slots slots;
  mx::Stream stream;
  uint64_t entropy;

  // MLX updates a state in place only if nothing else refers to it. This gives up the old states, for good.
  std::function<void()> let_go_of_states;

  // Flags that must all turn out true: see `checked`.
  std::vector<mx::array> indices_are_in_range;

  void run_chain(int64_t chain);

  // Computes it now, as int64.
  mx::array force(const mx::array& numbers) const;

  // MLX does not check indices, and would read or write outside the tensor. Those that are at hand are checked now. Any
  // others are made harmless and checked with the results, so that the device is not stopped for them.
  mx::array checked(const mx::array& indices, int64_t least, int64_t end);

  // Computes the arrays, and throws if an index was out of range.
  void finish(std::vector<mx::array> wanted);
};

// One node's fields by name, with the slots that they refer to.
struct Node {
  Call& call;
  const xgr_mlx_node& node;
  mx::Stream stream;

  const xgr_mlx_field& field(const char* name) const { return *xgr_mlx_find_field(&node, name); }
  bool has(const char* name) const { return field(name).count > 0; }
  int64_t number(const char* name) const { return field(name).items->number; }
  bool holds_tensor(const char* name) const { return field(name).items->kind == XGR_MLX_TENSOR; }

  const mx::array& operator[](const char* name) const { return call.slots.tensor(number(name)); }
  std::optional<mx::array> optional(const char* name) const;
  std::vector<mx::array> tensors(const char* name) const;
  int integer(const char* name) const { return resolve(*field(name).items); }
  int positive(const char* name) const;  // MLX divides by some numbers without looking at them.
  bool flag(const char* name) const { return number(name) != 0; }
  float real(const char* name) const;
  std::vector<int> ints(const char* name) const;
  mx::Shape shape(const char* name) const;
  std::vector<int> spatial(const char* name) const;
  mx::Dtype dtype(const char* name) const { return to_mlx(static_cast<xgr_dtype>(number(name))); }
  int axis_of(const mx::array& x) const { return index_within(integer("axis"), static_cast<int>(x.ndim())); }

  // The field's indices along an axis of that length. They may count from the end.
  mx::array indices(const char* name, int count) const { return call.checked((*this)[name], -count, count); }

  // Assign the field `out`, or one slot of a list. A scalar must fit 32 bits.
  void give(const mx::array& result) const { give("out", 0, result); }
  void give(int64_t result) const;
  void give(const char* name, size_t index, const mx::array& result) const {
    call.slots.tensors[field(name).items[index].number] = result;
  }

 private:
  int resolve(const xgr_mlx_item& item) const;
};

}  // namespace xgr::mlx

#endif
