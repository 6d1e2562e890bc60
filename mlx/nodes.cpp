#include "nodes.h"

#include <array>
#include <string_view>
#include <unordered_map>

namespace xgr::mlx {
namespace {

using mx::array;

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

array floor_quotient(const array& a, const array& b, mx::Stream s) {
  const bool is_real = mx::issubdtype(a.dtype(), mx::inexact);
  return mx::floor_divide(is_real ? a : mx::subtract(a, mx::remainder(a, b, s), s), b, s);
}

int64_t item(const Node& n) {
  require(n["x"].size() == 1, "it needs a tensor of one element");
  return *n.call.force(n["x"]).data<int64_t>();
}

// MLX's own sequence of keys is not the instance's, and would not follow the option `seed`.
array random_bits(const Node& n) {
  const uint64_t seed = n.has("seed") ? static_cast<uint64_t>(n.integer("seed")) : n.call.entropy++;
  return mx::random::bits(n.shape("shape"), n.integer("width"), mx::random::key(seed), n.stream);
}

void branch(const Node& n) { n.call.run_chain(n.number(n.integer("cond") != 0 ? "then_chain_idx" : "else_chain_idx")); }

void scan(const Node& n) {
  const int axis = n.integer("scan_axis");
  const std::vector<array> originals = n.tensors("originals");
  require(!originals.empty() && originals.size() == n.field("sliced").count,
          "it needs a sliced tensor for each original");
  std::vector<std::vector<array>> stacks(n.field("outputs").count);
  for (int turn = 0; turn < originals[0].shape(axis); turn++) {
    for (size_t i = 0; i < originals.size(); i++) {
      n.give("sliced", i, mx::take(originals[i], index_within(turn, originals[i].shape(axis)), axis, n.stream));
    }
    n.call.run_chain(n.number("body_chain_idx"));
    for (size_t i = 0; i < stacks.size(); i++) {
      stacks[i].push_back(n.call.slots.tensor(n.field("outputs").items[i].number));
    }
  }
  for (size_t i = 0; i < stacks.size(); i++) {
    n.give("outputs", i, mx::stack(stacks[i], axis, n.stream));
  }
}

// clang-format off
#define GIVES(name, ...) {#name, [](const Node& n) { n.give(__VA_ARGS__); }}
#define CALLS(name, function, ...) GIVES(name, mx::function(__VA_ARGS__, n.stream))
#define UNARY(name, function) CALLS(name, function, n["x"])
#define BINARY(name, function) CALLS(name, function, n["a"], n["b"])
#define REDUCTION(name, function) CALLS(name, function, n["x"], axes_or_all(n), n.flag("keepdims"))
#define ALONG(name, function) CALLS(name, function, n["x"], AXIS)
#define AXIS n.integer("axis")
#define PACKING n.positive("group_size"), n.positive("bits"), n.field("mode").text
#define A int64_t{n.integer("a")}
#define B int64_t{n.integer("b")}

std::unordered_map<std::string_view, Action> actions_by_name() {
  return {
    UNARY(Sigmoid, sigmoid), UNARY(Tanh, tanh), UNARY(Rsqrt, rsqrt), UNARY(Log, log),
    UNARY(LogicalNot, logical_not), UNARY(Floor, floor), UNARY(Ceil, ceil), UNARY(Square, square), UNARY(Exp, exp),
    UNARY(Sin, sin), UNARY(Cos, cos), UNARY(Tan, tan), UNARY(Arcsin, arcsin), UNARY(Arccos, arccos),
    UNARY(Arctan, arctan), UNARY(Sinh, sinh), UNARY(Cosh, cosh), UNARY(Arcsinh, arcsinh), UNARY(Arccosh, arccosh),
    UNARY(Arctanh, arctanh), UNARY(Log2, log2), UNARY(Log10, log10), UNARY(Log1p, log1p), UNARY(Erf, erf),
    UNARY(Expm1, expm1), UNARY(Reciprocal, reciprocal), UNARY(Sqrt, sqrt), UNARY(Abs, abs), UNARY(Neg, negative),
    UNARY(Sign, sign), UNARY(BitwiseInvert, bitwise_invert), UNARY(Trunc, trunc),
    BINARY(Add, add), BINARY(Subtract, subtract), BINARY(Multiply, multiply), BINARY(Divide, divide),
    BINARY(Maximum, maximum), BINARY(Minimum, minimum), BINARY(Less, less), BINARY(LessEqual, less_equal),
    BINARY(Greater, greater), BINARY(GreaterEqual, greater_equal), BINARY(Equal, equal),
    BINARY(NotEqual, not_equal), BINARY(LogicalAnd, logical_and), BINARY(LogicalOr, logical_or),
    BINARY(Atan2, arctan2), BINARY(LogAddExp, logaddexp), BINARY(Power, power), BINARY(Remainder, remainder),
    BINARY(BitwiseAnd, bitwise_and), BINARY(BitwiseOr, bitwise_or), BINARY(BitwiseXor, bitwise_xor),
    REDUCTION(Sum, sum), REDUCTION(Mean, mean), REDUCTION(Prod, prod), REDUCTION(Max, max), REDUCTION(Min, min),
    REDUCTION(Any, any), REDUCTION(All, all), REDUCTION(Median, median), REDUCTION(LogSumExp, logsumexp),
    ALONG(ExpandDims, expand_dims), ALONG(Sort, sort), ALONG(Argsort, argsort),
    {"Noop", [](const Node&) {}}, {"If", branch}, {"Scan", scan}, {"Split", split}, {"MetalKernel", run_metal_kernel},
    GIVES(IdCopy, array(n["x"])),
    CALLS(Contiguous, contiguous, n["x"], false),
    GIVES(Addmm, n.has("bias") ? mx::addmm(n["bias"], n["mat1"], n["mat2"], n.real("alpha"), n.real("beta"), n.stream)
                               : mx::matmul(n["mat1"], n["mat2"], n.stream)),
    GIVES(AddInt, A + B), GIVES(SubtractInt, A - B), GIVES(MultiplyInt, A * B),
    GIVES(FloorDivideInt, floor_divide(A, B)), GIVES(ModInt, A - floor_divide(A, B) * B),
    GIVES(SymSize, n["a"].shape(n.integer("dim"))),
    GIVES(ItemInt, item(n)),
    GIVES(FloorDivide, floor_quotient(n["a"], n["b"], n.stream)),
    CALLS(Silu, multiply, n["x"], mx::sigmoid(n["x"], n.stream)),
    GIVES(Gelu, gelu(n)),
    CALLS(Round, round, n["x"], n.integer("decimals")),
    CALLS(Clip, clip, n["x"], n.optional("a_min"), n.optional("a_max")),
    CALLS(Where, where, n["condition"], n["x"], n["y"]),
    CALLS(AsType, astype, n["x"], n.dtype("scalar_type")),
    CALLS(Var, var, n["x"], axes_or_all(n), n.flag("keepdims"), n.integer("ddof")),
    CALLS(Std, std, n["x"], axes_or_all(n), n.flag("keepdims"), n.integer("ddof")),
    CALLS(Argmax, argmax, n["x"], AXIS, n.flag("keepdims")),
    CALLS(Argmin, argmin, n["x"], AXIS, n.flag("keepdims")),
    CALLS(Cumsum, cumsum, n["x"], AXIS, n.flag("reverse"), n.flag("inclusive"), std::nullopt),
    CALLS(Cummax, cummax, n["x"], AXIS, false, true),
    CALLS(Partition, partition, n["x"], n.integer("kth"), AXIS),
    CALLS(ArgPartition, argpartition, n["x"], n.integer("kth"), AXIS),
    CALLS(ARange, arange, n.integer("start"), n.integer("stop"), n.integer("step"),
          n.has("scalar_type") ? n.dtype("scalar_type") : mx::int32),
    CALLS(Full, full, n.shape("shape"), n.real("v"), n.dtype("scalar_type")),
    CALLS(FullLike, full, n["x"].shape(), n.real("v"), n.has("scalar_type") ? n.dtype("scalar_type") : n["x"].dtype()),
    GIVES(RandomBits, random_bits(n)),
    CALLS(Tri, tri, n.integer("n"), n.integer("m"), n.integer("k"), n.dtype("scalar_type")),
    CALLS(Tril, tril, n["x"], n.integer("k")), CALLS(Triu, triu, n["x"], n.integer("k")),
    CALLS(Reshape, reshape, n["x"], n.shape("shape")), CALLS(Transpose, transpose, n["x"], n.ints("perm")),
    GIVES(Squeeze, squeeze(n)), GIVES(BroadcastTo, broadcast(n)), GIVES(AsStrided, as_strided(n)), GIVES(Pad, pad(n)),
    GIVES(Slice, slice(n)), GIVES(SliceUpdate, slice_update(n)), GIVES(IndexCopy, index_copy(n)),
    CALLS(Concatenate, concatenate, n.tensors("tensors"), AXIS), CALLS(Stack, stack, n.tensors("tensors"), AXIS),
    CALLS(Tile, tile, n["x"], n.ints("reps")), CALLS(Repeat, repeat, n["x"], n.integer("repeats"), AXIS),
    CALLS(Roll, roll, n["x"], n.shape("shift"), n.ints("axes")), CALLS(Flip, flip, n["x"], n.ints("axes")),
    GIVES(Take, take(n)), GIVES(Gather, gather(n)),
    CALLS(TakeAlongAxis, take_along_axis, n["x"], n.indices("indices", n["x"].shape(AXIS)), AXIS),
    CALLS(ScatterAdd, scatter_add_axis, n["x"], n.indices("indices", n["x"].shape(AXIS)), n["updates"], AXIS),
    CALLS(Softmax, softmax, n["x"], AXIS, n.flag("precise")),
    CALLS(RMSNorm, fast::rms_norm, n["x"], n.optional("weight"), n.real("eps")),
    CALLS(LayerNorm, fast::layer_norm, n["x"], n.optional("weight"), n.optional("bias"), n.real("eps")),
    GIVES(Rope, rope(n)), GIVES(Sdpa, attend(n)), GIVES(UpdateAndAttend, update_and_attend(n)),
    GIVES(Conv1D, convolve(n)), GIVES(Conv2D, convolve(n)), GIVES(Conv3D, convolve(n)),
    GIVES(ConvTranspose1D, convolve_transposed(n)), GIVES(ConvTranspose2D, convolve_transposed(n)),
    GIVES(ConvTranspose3D, convolve_transposed(n)),
    GIVES(GatherMm, gather_mm(n)), GIVES(GatherQmm, gather_qmm(n)),
    CALLS(QuantizedMatmul, quantized_matmul, n["x"], n["w"], scales_of(n), n.optional("biases"), n.flag("transpose"), PACKING),
    CALLS(Dequantize, dequantize, n["w"], scales_of(n), n.optional("biases"), PACKING, n.optional("global_scale"),
          n.has("dtype") ? std::optional(n.dtype("dtype")) : std::nullopt),
  };
}
#undef UNARY
#undef BINARY
#undef REDUCTION
#undef PACKING
// clang-format on

// A node that the parser knows and the table above lacks makes every call fail, so no test can miss it.
std::array<Action, UINT8_MAX + 1> actions_by_tag() {
  const auto named = actions_by_name();
  std::array<Action, UINT8_MAX + 1> actions{};
#define XGR_MLX_FIELD(...)
#define XGR_MLX_NODE(tag, name, ...) actions[tag] = named.at(#name);
#include "flatbuffer/mlx/nodes.inc"
  return actions;
}

}  // namespace

Action action_of(const xgr_mlx_node& node) {
  static const auto actions = actions_by_tag();
  return actions[node.tag];
}

}  // namespace xgr::mlx
