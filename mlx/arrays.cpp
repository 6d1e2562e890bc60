// The nodes that view, read or write parts of arrays.
#include <algorithm>

#include "nodes.h"

namespace xgr::mlx {

using mx::array;

array take(const Node& n) {
  const int axis = n.axis_of(n["x"]);
  const int count = n["x"].shape(axis);
  return n.holds_tensor("index") ? mx::take(n["x"], n.indices("index", count), axis, n.stream)
                                 : mx::take(n["x"], index_within(n.integer("index"), count), axis, n.stream);
}

// A start that counts from the end must leave room for the slice too.
array gather(const Node& n) {
  std::vector<array> indices = n.tensors("indices");
  const std::vector<int> axes = n.ints("axes");
  const mx::Shape sizes = n.shape("slice_sizes");
  require(indices.size() == axes.size() && sizes.size() == n["x"].ndim(), "its lists have the wrong lengths");
  for (size_t i = 0; i < axes.size(); i++) {
    const int axis = index_within(axes[i], static_cast<int>(sizes.size()));
    const int64_t count = n["x"].shape(axis);
    indices[i] = n.call.checked(indices[i], sizes[axis] == 1 ? -count : 0, count - sizes[axis] + 1);
  }
  return mx::gather(n["x"], indices, axes, sizes, n.stream);
}

namespace {

struct Range {
  mx::Shape start, stop, steps;

  Range(const Node& n, const array& x) : start(x.ndim(), 0), stop(x.shape()), steps(x.ndim(), 1) {
    const int axis = n.axis_of(x);
    start[axis] = n.integer("start");
    stop[axis] = n.integer("stop");
    steps[axis] = n.integer("step");
    require(steps[axis] != 0, "the step is 0");
  }
};

}  // namespace

array slice(const Node& n) {
  const Range range(n, n["x"]);
  return mx::slice(n["x"], range.start, range.stop, range.steps, n.stream);
}

// MLX would cut the range short, and so drop rows that are appended to a full cache.
array slice_update(const Node& n) {
  Range range(n, n["dst"]);
  const int axis = n.axis_of(n["dst"]);
  const int64_t count = int64_t{range.stop[axis]} - range.start[axis];
  const bool is_computed = n.field("stop").items->kind == XGR_MLX_SCALAR;
  if (is_computed && range.steps[axis] == 1 && n["update"].ndim() == n["dst"].ndim() && count > 0 &&
      count == n["update"].shape(axis)) {
    const int capacity = n["dst"].shape(axis);
    const int64_t first = range.start[axis] < 0 ? range.start[axis] + capacity : range.start[axis];
    if (first < 0 || first + count > capacity) {
      throw std::invalid_argument("the cache is full: the call needs position " + std::to_string(first + count - 1) +
                                  ", but the capacity is " + std::to_string(capacity));
    }
    range.start[axis] = static_cast<int>(first);
    range.stop[axis] = static_cast<int>(first + count);
  }
  const bool is_empty = mx::slice(n["dst"], range.start, range.stop, range.steps, n.stream).size() == 0;
  return is_empty ? n["dst"] : mx::slice_update(n["dst"], n["update"], range.start, range.stop, range.steps, n.stream);
}

array index_copy(const Node& n) {
  const int axis = n.axis_of(n["dst"]);
  mx::Shape shape(n["dst"].ndim(), 1);
  shape[axis] = -1;
  const array places = mx::reshape(n.indices("indices", n["dst"].shape(axis)), shape, n.stream);
  return mx::put_along_axis(n["dst"], places, n["update"], axis, n.stream);
}

array squeeze(const Node& n) {
  std::vector<int> axes = n.ints("dims");
  std::erase_if(axes, [&](int axis) {
    return axis >= static_cast<int>(n["x"].ndim()) || axis < -static_cast<int>(n["x"].ndim()) ||
           n["x"].shape(axis) != 1;
  });
  return n.has("dims") ? mx::squeeze(n["x"], axes, n.stream) : mx::squeeze(n["x"], n.stream);
}

array broadcast(const Node& n) {
  mx::Shape shape = n.shape("shape");
  for (size_t back = 1; back <= std::min(shape.size(), n["x"].ndim()); back++) {
    int& dim = shape[shape.size() - back];
    dim = dim == -1 ? n["x"].shape(-static_cast<int>(back)) : dim;
  }
  return mx::broadcast_to(n["x"], shape, n.stream);
}

array pad(const Node& n) {
  const std::vector<int> widths = n.ints("pad_width");
  require(widths.size() == 2 * n["x"].ndim(), "it needs two widths for each dim");
  std::vector<std::pair<int, int>> pairs;
  for (size_t i = 0; i < widths.size(); i += 2) {
    pairs.emplace_back(widths[i], widths[i + 1]);
  }
  return mx::pad(n["x"], pairs, array(n.real("constant_value")), n.field("mode").text, n.stream);
}

array as_strided(const Node& n) {
  const mx::Shape shape = n.shape("shape");
  const std::vector<int> strides = n.ints("strides");
  auto last = static_cast<double>(n.number("offset"));
  require(shape.size() == strides.size() && last >= 0, "it needs a stride for each dim");
  for (size_t d = 0; d < shape.size(); d++) {
    require(strides[d] >= 0 && shape[d] > 0, "a stride is negative, or a dim is empty");
    last += static_cast<double>(strides[d]) * (shape[d] - 1);
  }
  require(last < static_cast<double>(n["x"].size()), "the view reaches past the tensor");
  return mx::as_strided(n["x"], shape, {strides.begin(), strides.end()}, n.number("offset"), n.stream);
}

void split(const Node& n) {
  const std::vector<int> sizes = n.ints("sizes");
  const xgr_mlx_field& outs = n.field("outs");
  require(sizes.size() == 1 || sizes.size() == outs.count, "it needs one size, or one for each piece");
  const int axis = n.axis_of(n["x"]);
  mx::Shape cuts;
  for (int64_t i = 0, at = 0; i + 1 < outs.count; i++) {
    at = std::clamp<int64_t>(at + sizes[i % sizes.size()], at, n["x"].shape(axis));
    cuts.push_back(static_cast<int>(at));
  }
  const std::vector<array> pieces = mx::split(n["x"], cuts, axis, n.stream);
  for (uint32_t i = 0; i < outs.count; i++) {
    n.give("outs", i, pieces.at(i));
  }
}

}  // namespace xgr::mlx
