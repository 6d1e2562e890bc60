// The nodes of activations, convolutions, attention and chosen products.
#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <string_view>

#include "nodes.h"

namespace xgr::mlx {

using mx::array;

array gelu(const Node& n) {
  const array& x = n["x"];
  const auto times = [&](double factor, const array& a) { return mx::multiply(array(factor, x.dtype()), a, n.stream); };
  const auto tanh_curve = [&] {
    const array cube = mx::multiply(mx::multiply(times(0.044715, x), x, n.stream), x, n.stream);
    return mx::tanh(times(std::sqrt(2 / M_PI), mx::add(x, cube, n.stream)), n.stream);
  };
  const bool uses_tanh = std::string_view(n.field("approximate").text) == "tanh";
  const array curve = uses_tanh ? tanh_curve() : mx::erf(times(M_SQRT1_2, x), n.stream);
  return mx::multiply(times(0.5, x), mx::add(array(1, x.dtype()), curve, n.stream), n.stream);
}

array scales_of(const Node& n) {
  require(n["scales"].size() > 0, "it has no scales");
  return n["scales"];
}

static std::vector<int> steps(const Node& n, const char* name) {
  std::vector<int> numbers = n.spatial(name);
  require(std::ranges::all_of(numbers, [](int step) { return step > 0; }), "a stride or a dilation is not positive");
  return numbers;
}

array convolve(const Node& n) {
  return mx::conv_general(n["x"], n["w"], steps(n, "stride"), n.spatial("padding"), steps(n, "dilation"), {},
                          n.positive("groups"), false, n.stream);
}

// As MLX does it: a convolution with the flipped filter, over the input with gaps.
array convolve_transposed(const Node& n) {
  const std::vector<int> dilation = steps(n, "dilation");
  std::vector<int> before = n.spatial("padding");
  std::vector<int> after = n.spatial("output_padding");
  for (size_t d = 0; d < before.size(); d++) {
    before[d] = dilation[d] * (n["w"].shape(static_cast<int>(d) + 1) - 1) - before[d];
    after[d] += before[d];
  }
  return mx::conv_general(n["x"], n["w"], std::vector<int>(before.size(), 1), before, after, dilation,
                          steps(n, "stride"), n.positive("groups"), true, n.stream);
}

array rope(const Node& n) {
  const array offset = n.holds_tensor("offset") ? n["offset"] : array(n.integer("offset"));
  return mx::fast::rope(n["x"], n.integer("dims"), n.flag("traditional"),
                        n.has("freqs") ? std::nullopt : std::optional(n.real("base")), n.real("scale"), offset,
                        n.optional("freqs"), n.stream);
}

static array attention(const Node& n, const array& k, const array& v, bool is_causal,
                       const std::optional<array>& mask) {
  return mx::fast::scaled_dot_product_attention(n["q"], k, v, n.real("scale"), -1, is_causal ? "causal" : "", mask,
                                                std::nullopt, false, n.stream);
}

// A row that sees no key is 0, as in PyTorch. MLX's CPU kernel would give NaN, or the mean of the values.
array attend(const Node& n) {
  std::optional<array> mask = n.optional("mask");
  if (mask && mask->dtype() != mx::bool_) {
    mask = mx::astype(*mask, n["q"].dtype(), n.stream);
  }
  const array result = attention(n, n["k"], n["v"], n.flag("causal"), mask);
  if (!mask) {
    return result;
  }
  const array visible = mask->dtype() == mx::bool_ ? *mask : mx::logical_not(mx::isneginf(*mask, n.stream), n.stream);
  return mx::where(mx::any(visible, -1, true, n.stream), result, array(0, result.dtype()), n.stream);
}

// Writes the rows from `start` on, and gives those from `first` up to their end.
static array update_cache(const Node& n, uint32_t state, const array& rows, int64_t first, int64_t start) {
  const int64_t slot = xgr_mlx_state_slot(&n.call.program, state);
  const array before = n.call.slots.tensor(slot);
  require(rows.ndim() == before.ndim(), "the keys and values must have rank 4");
  const int64_t capacity = before.shape(XGR_MLX_POSITION_AXIS);
  if (start < 0 || start > capacity - rows.shape(XGR_MLX_POSITION_AXIS)) {
    throw std::invalid_argument("the tokens from position " + std::to_string(start) + " do not fit a cache of " +
                                std::to_string(capacity));
  }
  mx::Shape from(before.ndim(), 0);
  mx::Shape to = before.shape();
  from[XGR_MLX_POSITION_AXIS] = static_cast<int>(start);
  to[XGR_MLX_POSITION_AXIS] = static_cast<int>(start) + rows.shape(XGR_MLX_POSITION_AXIS);
  const array after = mx::slice_update(before, rows, from, to, n.stream);
  n.call.slots.tensors[slot] = after;
  from[XGR_MLX_POSITION_AXIS] = static_cast<int>(first);
  return mx::astype(mx::slice(after, from, to, n.stream), n["q"].dtype(), n.stream);
}

array update_and_attend(const Node& n) {
  const xgr_mlx_program& program = n.call.program;
  const uint32_t cache = xgr_mlx_cache_of(&program, &n.node);
  require(n["position"].size() > 0 && n["q"].ndim() == 4, "it needs a position, and queries of rank 4");
  const int64_t start = *n.call.force(n["position"]).data<int64_t>();
  const int window = static_cast<int>(program.caches[cache].window);
  const int64_t first = window > 0 && start >= window ? start - window + 1 : 0;
  const array k = update_cache(n, program.buffer_count + 2 * cache, n["k"], first, start);
  const array v = update_cache(n, program.buffer_count + 2 * cache + 1, n["v"], first, start);
  const int rows = n["q"].shape(XGR_MLX_POSITION_AXIS);
  const int keys = k.shape(XGR_MLX_POSITION_AXIS);
  std::optional<array> mask;
  if (window > 0 && keys > window) {
    mask = mx::triu(mx::tri(rows, keys, keys - rows, mx::bool_, n.stream), keys - rows - window + 1, n.stream);
  }
  const array result = attention(n, k, v, rows > 1 && !mask, mask);
  return n.has("out_dtype") ? mx::astype(result, n.dtype("out_dtype"), n.stream) : result;
}

// Indices count through all the batch dims of their operand.
static std::optional<array> choices(const Node& n, const char* name, const array& matrices) {
  int64_t count = 1;
  for (size_t d = 0; d + 2 < matrices.ndim(); d++) {
    count *= matrices.shape()[d];
  }
  return n.has(name) ? std::optional(n.call.checked(n[name], 0, count)) : std::nullopt;
}

static bool are_sorted(const Node& n) {
  return n.has("sorted_indices_flag") ? n.integer("sorted_indices_flag") != 0 : n.flag("sorted_indices");
}

// MLX has this product only in float32 on a CPU.
array gather_mm(const Node& n) {
  const mx::Dtype dtype = mx::result_type(n["a"], n["b"]);
  const mx::Dtype wide = n.stream.device == mx::Device::cpu ? mx::float32 : dtype;
  const array product =
      mx::gather_mm(mx::astype(n["a"], wide, n.stream), mx::astype(n["b"], wide, n.stream),
                    choices(n, "lhs_indices", n["a"]), choices(n, "rhs_indices", n["b"]), are_sorted(n), n.stream);
  return mx::astype(product, dtype, n.stream);
}

array gather_qmm(const Node& n) {
  return mx::gather_qmm(n["x"], n["w"], scales_of(n), n.optional("biases"), choices(n, "lhs_indices", n["x"]),
                        choices(n, "rhs_indices", n["w"]), n.flag("transpose"), n.positive("group_size"),
                        n.positive("bits"), n.field("mode").text, std::nullopt, are_sorted(n), n.stream);
}

}  // namespace xgr::mlx
