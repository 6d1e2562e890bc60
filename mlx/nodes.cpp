// What each node does, in MLX's terms. A payload with a node that is not here goes to the graph runtime.
#include <cmath>
#include <stdexcept>
#include <string_view>

#include "interpreter.h"

namespace xgr::mlx {
namespace {

using mx::array;

void require(bool holds, const char* problem) {
  if (!holds) {
    throw std::invalid_argument(problem);
  }
}

int index_within(int index, int count) {
  require(index >= -count && index < count, "an axis or an index is out of range");
  return index < 0 ? index + count : index;
}

int axis_of(const Node& n, const array& x) { return index_within(n.integer("axis"), static_cast<int>(x.ndim())); }

// MLX does not check indices, and would read or write outside the tensor.
const array& checked(const array& indices, int count) {
  if (indices.size() > 0) {
    const array wide = mx::astype(indices, mx::int64);
    require(mx::min(wide).item<int64_t>() >= -count && mx::max(wide).item<int64_t>() < count,
            "an index is out of range");
  }
  return indices;
}

std::vector<int> axes_or_all(const Node& n) {
  std::vector<int> axes = n.ints("axes");
  for (int d = 0; !n.has("axes") && d < static_cast<int>(n["x"].ndim()); d++) {
    axes.push_back(d);
  }
  return axes;
}

int64_t floor_divide(int64_t a, int64_t b) {
  require(b != 0, "division by zero");
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

array floor_quotient(const array& a, const array& b) {
  return mx::issubdtype(a.dtype(), mx::inexact) ? mx::floor_divide(a, b) : mx::floor_divide(a - mx::remainder(a, b), b);
}

array gelu(const array& x, bool uses_tanh) {
  const auto number = [&](double value) { return array(value, x.dtype()); };
  const array curve = uses_tanh ? mx::tanh(number(std::sqrt(2 / M_PI)) * (x + number(0.044715) * x * x * x))
                                : mx::erf(x * number(M_SQRT1_2));
  return number(0.5) * x * (number(1) + curve);
}

array take(const Node& n) {
  const int axis = axis_of(n, n["x"]);
  const int count = n["x"].shape(axis);
  return n.holds_tensor("index") ? mx::take(n["x"], checked(n["index"], count), axis)
                                 : mx::take(n["x"], index_within(n.integer("index"), count), axis);
}

array gather(const Node& n) {
  const std::vector<array> indices = n.tensors("indices");
  const std::vector<int> axes = n.ints("axes");
  const mx::Shape sizes = n.shape("slice_sizes");
  require(indices.size() == axes.size() && sizes.size() == n["x"].ndim(), "its lists have the wrong lengths");
  for (size_t i = 0; i < axes.size(); i++) {
    const int axis = index_within(axes[i], static_cast<int>(sizes.size()));
    checked(indices[i], n["x"].shape(axis) - sizes[axis] + 1);
  }
  return mx::gather(n["x"], indices, axes, sizes);
}

struct Range {
  mx::Shape start, stop, steps;

  Range(const Node& n, const array& x) : start(x.ndim(), 0), stop(x.shape()), steps(x.ndim(), 1) {
    const int axis = axis_of(n, x);
    start[axis] = n.integer("start");
    stop[axis] = n.integer("stop");
    steps[axis] = n.integer("step");
    require(steps[axis] != 0, "the step is 0");
  }
};

array slice(const Node& n) {
  const Range range(n, n["x"]);
  return mx::slice(n["x"], range.start, range.stop, range.steps);
}

array slice_update(const Node& n) {
  const Range range(n, n["dst"]);
  const bool is_empty = mx::slice(n["dst"], range.start, range.stop, range.steps).size() == 0;
  return is_empty ? n["dst"] : mx::slice_update(n["dst"], n["update"], range.start, range.stop, range.steps);
}

array index_copy(const Node& n) {
  const int axis = axis_of(n, n["dst"]);
  mx::Shape shape(n["dst"].ndim(), 1);
  shape[axis] = -1;
  return mx::put_along_axis(n["dst"], mx::reshape(checked(n["indices"], n["dst"].shape(axis)), shape), n["update"],
                            axis);
}

array squeeze(const Node& n) {
  std::vector<int> axes = n.ints("dims");
  std::erase_if(axes, [&](int axis) {
    return axis >= static_cast<int>(n["x"].ndim()) || axis < -static_cast<int>(n["x"].ndim()) ||
           n["x"].shape(axis) != 1;
  });
  return n.has("dims") ? mx::squeeze(n["x"], axes) : mx::squeeze(n["x"]);
}

array broadcast(const Node& n) {
  mx::Shape shape = n.shape("shape");
  for (size_t back = 1; back <= std::min(shape.size(), n["x"].ndim()); back++) {
    int& dim = shape[shape.size() - back];
    dim = dim == -1 ? n["x"].shape(-static_cast<int>(back)) : dim;
  }
  return mx::broadcast_to(n["x"], shape);
}

array pad(const Node& n) {
  const std::vector<int> widths = n.ints("pad_width");
  require(widths.size() == 2 * n["x"].ndim(), "it needs two widths for each dim");
  std::vector<std::pair<int, int>> pairs;
  for (size_t i = 0; i < widths.size(); i += 2) {
    pairs.emplace_back(widths[i], widths[i + 1]);
  }
  return mx::pad(n["x"], pairs, array(n.real("constant_value")), n.field("mode").text);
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
  return mx::as_strided(n["x"], shape, {strides.begin(), strides.end()}, n.number("offset"));
}

void split(const Node& n) {
  const std::vector<int> sizes = n.ints("sizes");
  const xgr_mlx_field& outs = n.field("outs");
  require(sizes.size() == 1 || sizes.size() == outs.count, "it needs one size, or one for each piece");
  const int axis = axis_of(n, n["x"]);
  mx::Shape cuts;
  for (int64_t i = 0, at = 0; i + 1 < outs.count; i++) {
    at = std::clamp<int64_t>(at + sizes[i % sizes.size()], at, n["x"].shape(axis));
    cuts.push_back(static_cast<int>(at));
  }
  const std::vector<array> pieces = mx::split(n["x"], cuts, axis);
  for (uint32_t i = 0; i < outs.count; i++) {
    n.slots.tensors.insert_or_assign(outs.items[i].number, pieces.at(i));
  }
}

array convolve(const Node& n) {
  return mx::conv_general(n["x"], n["w"], n.spatial("stride"), n.spatial("padding"), n.spatial("dilation"), {},
                          n.integer("groups"));
}

// As MLX does it: a convolution with the flipped filter, over the input with gaps.
array convolve_transposed(const Node& n) {
  const std::vector<int> dilation = n.spatial("dilation");
  std::vector<int> before = n.spatial("padding");
  std::vector<int> after = n.spatial("output_padding");
  for (size_t d = 0; d < before.size(); d++) {
    before[d] = dilation[d] * (n["w"].shape(static_cast<int>(d) + 1) - 1) - before[d];
    after[d] += before[d];
  }
  return mx::conv_general(n["x"], n["w"], std::vector<int>(before.size(), 1), before, after, dilation,
                          n.spatial("stride"), n.integer("groups"), true);
}

array rope(const Node& n) {
  const array offset = n.holds_tensor("offset") ? n["offset"] : array(n.integer("offset"));
  return mx::fast::rope(n["x"], n.integer("dims"), n.flag("traditional"),
                        n.has("freqs") ? std::nullopt : std::optional(n.real("base")), n.real("scale"), offset,
                        n.optional("freqs"));
}

// A row that sees no key is 0, as in PyTorch. MLX's CPU kernel would give NaN, or the mean of the values.
array attend(const Node& n) {
  std::optional<array> mask = n.optional("mask");
  if (mask && mask->dtype() != mx::bool_) {
    mask = mx::astype(*mask, n["q"].dtype());
  }
  const array result = mx::fast::scaled_dot_product_attention(n["q"], n["k"], n["v"], n.real("scale"), -1,
                                                              n.flag("causal") ? "causal" : "", mask);
  if (!mask) {
    return result;
  }
  const array visible = mask->dtype() == mx::bool_ ? *mask : mx::logical_not(mx::isneginf(*mask));
  return mx::where(mx::any(visible, -1, true), result, array(0, result.dtype()));
}

void scan(const Node& n) {
  const int axis = n.integer("scan_axis");
  const std::vector<array> originals = n.tensors("originals");
  require(!originals.empty() && originals.size() == n.field("sliced").count,
          "it needs a sliced tensor for each original");
  std::vector<std::vector<array>> stacks(n.field("outputs").count);
  for (int turn = 0; turn < originals[0].shape(axis); turn++) {
    for (size_t i = 0; i < originals.size(); i++) {
      n.slots.tensors.insert_or_assign(n.field("sliced").items[i].number,
                                       mx::take(originals[i], index_within(turn, originals[i].shape(axis)), axis));
    }
    run_chain(n.program, n.number("body_chain_idx"), n.slots);
    for (size_t i = 0; i < stacks.size(); i++) {
      stacks[i].push_back(n.slots.tensor(n.field("outputs").items[i].number));
    }
  }
  for (size_t i = 0; i < stacks.size(); i++) {
    n.slots.tensors.insert_or_assign(n.field("outputs").items[i].number, mx::stack(stacks[i], axis));
  }
}

}  // namespace

// clang-format off
#define GIVES(name, ...) {#name, [](const Node& n) { n.give(__VA_ARGS__); }}
#define UNARY(name, function) GIVES(name, mx::function(n["x"]))
#define BINARY(name, function) GIVES(name, mx::function(n["a"], n["b"]))
#define REDUCTION(name, function) GIVES(name, mx::function(n["x"], axes_or_all(n), n.flag("keepdims")))
#define ALONG(name, function) GIVES(name, mx::function(n["x"], n.integer("axis")))
#define A int64_t{n.integer("a")}
#define B int64_t{n.integer("b")}

Action find_action(const char* name) {
  static const std::unordered_map<std::string_view, Action> actions = {
    UNARY(Sigmoid, sigmoid), UNARY(Tanh, tanh), UNARY(Rsqrt, rsqrt), UNARY(Log, log),
    UNARY(LogicalNot, logical_not), UNARY(Floor, floor), UNARY(Ceil, ceil), UNARY(Square, square), UNARY(Exp, exp),
    UNARY(Sin, sin), UNARY(Cos, cos), UNARY(Tan, tan), UNARY(Arcsin, arcsin), UNARY(Arccos, arccos),
    UNARY(Arctan, arctan), UNARY(Sinh, sinh), UNARY(Cosh, cosh), UNARY(Arcsinh, arcsinh), UNARY(Arccosh, arccosh),
    UNARY(Arctanh, arctanh), UNARY(Log2, log2), UNARY(Log10, log10), UNARY(Log1p, log1p), UNARY(Erf, erf),
    UNARY(Expm1, expm1), UNARY(Reciprocal, reciprocal), UNARY(Sqrt, sqrt), UNARY(Abs, abs), UNARY(Neg, negative),
    UNARY(Sign, sign), UNARY(BitwiseInvert, bitwise_invert), UNARY(Trunc, trunc), UNARY(Contiguous, contiguous),
    BINARY(Add, add), BINARY(Subtract, subtract), BINARY(Multiply, multiply), BINARY(Divide, divide),
    BINARY(Maximum, maximum), BINARY(Minimum, minimum), BINARY(Less, less), BINARY(LessEqual, less_equal),
    BINARY(Greater, greater), BINARY(GreaterEqual, greater_equal), BINARY(Equal, equal),
    BINARY(NotEqual, not_equal), BINARY(LogicalAnd, logical_and), BINARY(LogicalOr, logical_or),
    BINARY(Atan2, arctan2), BINARY(LogAddExp, logaddexp), BINARY(Power, power), BINARY(Remainder, remainder),
    BINARY(BitwiseAnd, bitwise_and), BINARY(BitwiseOr, bitwise_or), BINARY(BitwiseXor, bitwise_xor),
    REDUCTION(Sum, sum), REDUCTION(Mean, mean), REDUCTION(Prod, prod), REDUCTION(Max, max), REDUCTION(Min, min),
    REDUCTION(Any, any), REDUCTION(All, all), REDUCTION(Median, median), REDUCTION(LogSumExp, logsumexp),
    ALONG(ExpandDims, expand_dims), ALONG(Sort, sort), ALONG(Argsort, argsort), ALONG(Cummax, cummax),
    {"Noop", [](const Node&) {}},
    {"If", [](const Node& n) {
      run_chain(n.program, n.number(n.integer("cond") != 0 ? "then_chain_idx" : "else_chain_idx"), n.slots); }},
    {"Scan", scan},
    {"Split", split},
    GIVES(IdCopy, array(n["x"])),
    GIVES(Addmm, n.has("bias") ? mx::addmm(n["bias"], n["mat1"], n["mat2"], n.real("alpha"), n.real("beta"))
                               : mx::matmul(n["mat1"], n["mat2"])),
    GIVES(AddInt, A + B), GIVES(SubtractInt, A - B), GIVES(MultiplyInt, A * B),
    GIVES(FloorDivideInt, floor_divide(A, B)), GIVES(ModInt, A - floor_divide(A, B) * B),
    GIVES(SymSize, n["a"].shape(n.integer("dim"))),
    GIVES(ItemInt, mx::astype(n["x"], mx::int64).item<int64_t>()),
    GIVES(FloorDivide, floor_quotient(n["a"], n["b"])),
    GIVES(Silu, n["x"] * mx::sigmoid(n["x"])),
    GIVES(Gelu, gelu(n["x"], std::string_view(n.field("approximate").text) == "tanh")),
    GIVES(Round, mx::round(n["x"], n.integer("decimals"))),
    GIVES(Clip, mx::clip(n["x"], n.optional("a_min"), n.optional("a_max"))),
    GIVES(Where, mx::where(n["condition"], n["x"], n["y"])),
    GIVES(AsType, mx::astype(n["x"], n.dtype("scalar_type"))),
    GIVES(Var, mx::var(n["x"], axes_or_all(n), n.flag("keepdims"), n.integer("ddof"))),
    GIVES(Std, mx::std(n["x"], axes_or_all(n), n.flag("keepdims"), n.integer("ddof"))),
    GIVES(Argmax, mx::argmax(n["x"], n.integer("axis"), n.flag("keepdims"))),
    GIVES(Argmin, mx::argmin(n["x"], n.integer("axis"), n.flag("keepdims"))),
    GIVES(Cumsum, mx::cumsum(n["x"], n.integer("axis"), n.flag("reverse"), n.flag("inclusive"))),
    GIVES(Partition, mx::partition(n["x"], n.integer("kth"), n.integer("axis"))),
    GIVES(ArgPartition, mx::argpartition(n["x"], n.integer("kth"), n.integer("axis"))),
    GIVES(ARange, mx::arange(n.integer("start"), n.integer("stop"), n.integer("step"),
                             n.has("scalar_type") ? n.dtype("scalar_type") : mx::int32)),
    GIVES(Full, mx::full(n.shape("shape"), n.real("v"), n.dtype("scalar_type"))),
    GIVES(FullLike, mx::full(n["x"].shape(), n.real("v"), n.has("scalar_type") ? n.dtype("scalar_type") : n["x"].dtype())),
    GIVES(Tri, mx::tri(n.integer("n"), n.integer("m"), n.integer("k"), n.dtype("scalar_type"))),
    GIVES(Tril, mx::tril(n["x"], n.integer("k"))), GIVES(Triu, mx::triu(n["x"], n.integer("k"))),
    GIVES(Reshape, mx::reshape(n["x"], n.shape("shape"))), GIVES(Transpose, mx::transpose(n["x"], n.ints("perm"))),
    GIVES(Squeeze, squeeze(n)), GIVES(BroadcastTo, broadcast(n)), GIVES(AsStrided, as_strided(n)), GIVES(Pad, pad(n)),
    GIVES(Slice, slice(n)), GIVES(SliceUpdate, slice_update(n)), GIVES(IndexCopy, index_copy(n)),
    GIVES(Concatenate, mx::concatenate(n.tensors("tensors"), n.integer("axis"))),
    GIVES(Stack, mx::stack(n.tensors("tensors"), n.integer("axis"))),
    GIVES(Tile, mx::tile(n["x"], n.ints("reps"))), GIVES(Repeat, mx::repeat(n["x"], n.integer("repeats"), n.integer("axis"))),
    GIVES(Roll, mx::roll(n["x"], n.shape("shift"), n.ints("axes"))), GIVES(Flip, mx::flip(n["x"], n.ints("axes"))),
    GIVES(Take, take(n)), GIVES(Gather, gather(n)),
    GIVES(TakeAlongAxis, mx::take_along_axis(n["x"], checked(n["indices"], n["x"].shape(n.integer("axis"))), n.integer("axis"))),
    GIVES(ScatterAdd, mx::scatter_add_axis(n["x"], checked(n["indices"], n["x"].shape(n.integer("axis"))), n["updates"],
                                           n.integer("axis"))),
    GIVES(Softmax, mx::softmax(n["x"], n.integer("axis"), n.flag("precise"))),
    GIVES(RMSNorm, mx::fast::rms_norm(n["x"], n.optional("weight"), n.real("eps"))),
    GIVES(LayerNorm, mx::fast::layer_norm(n["x"], n.optional("weight"), n.optional("bias"), n.real("eps"))),
    GIVES(Rope, rope(n)), GIVES(Sdpa, attend(n)),
    GIVES(Conv1D, convolve(n)), GIVES(Conv2D, convolve(n)), GIVES(Conv3D, convolve(n)),
    GIVES(ConvTranspose1D, convolve_transposed(n)), GIVES(ConvTranspose2D, convolve_transposed(n)),
    GIVES(ConvTranspose3D, convolve_transposed(n)),
    GIVES(QuantizedMatmul, mx::quantized_matmul(n["x"], n["w"], n["scales"], n.optional("biases"), n.flag("transpose"),
                                                n.integer("group_size"), n.integer("bits"), n.field("mode").text)),
    GIVES(Dequantize, mx::dequantize(n["w"], n["scales"], n.optional("biases"), n.integer("group_size"), n.integer("bits"),
                                     n.field("mode").text, n.optional("global_scale"),
                                     n.has("dtype") ? std::optional(n.dtype("dtype")) : std::nullopt)),
  };
  // clang-format on
  const auto found = actions.find(name);
  return found != actions.end() ? found->second : nullptr;
}

}  // namespace xgr::mlx
