/* The operators, with their inputs and parameters. "x?" is an optional input, and "sizes..." stands for one integer
 * input for each XGR_FROM_INPUT in the lists, in the order of the fields. A negative axis counts from the end.
 *
 * Operators that compute take any real type, quantised or not, and their result may be given any type that can be
 * written (core/elements.h). By default it has the type of input 0, or float32 if that is quantised per row.
 * Operators that only move elements take every type, and keep it. */
#ifndef XGR_OPERATORS_OPERATORS_H
#define XGR_OPERATORS_OPERATORS_H

#include "ir/op.h"

#define XGR_OP(name) extern const xgr_op xgr_op_##name;
#include "operators/operators.inc"
#undef XGR_OP

/* NULL if no operator has that name. */
const xgr_op* xgr_op_find(const char* name);

/* The inputs after the first, of the products and of layer_norm. */
enum { XGR_WEIGHT = 1, XGR_BIAS = 2 };

/* reshape(x, sizes...): one dim may be -1, for the rest. expand(x, sizes...): -1 keeps the input's dim. */
typedef struct xgr_shape_params {
  xgr_ints shape;
} xgr_shape_params;

/* transpose(x): output dim i is input dim axes[i].
 * unsqueeze(x): new dims of size 1 at these axes of the output. squeeze(x): drops these dims, which must be 1. */
typedef struct xgr_axes_params {
  xgr_ints axes;
} xgr_axes_params;

/* slice(x, sizes...): x[start:stop:step] along each listed axis, by Python's rules. `steps` may be empty.
 * If `by_length`, `stops` holds lengths, the step is 1, and a range that is not all there is refused. */
typedef struct xgr_slice_params {
  xgr_ints axes, starts, stops, steps;
  bool by_length;
} xgr_slice_params;

/* as_strided(x [N], sizes...): element (i, j, ...) is x[offset + i * strides[0] + j * strides[1] + ...]. `offset` has
 * at most one entry. Nothing is negative, and a view that reaches past x is refused. */
typedef struct xgr_strided_params {
  xgr_ints shape, strides, offset;
} xgr_strided_params;

/* complex_to_pairs(x): the real and imaginary parts, in a new last dim. complex_from_pairs(x [..., 2]) undoes it. */

/* random(sizes...): floats from [0, 1), or from the standard normal distribution; float32 by default. Each run draws
 * new ones. `seed` tells its sequence from those of the other nodes under one seed option. */
typedef struct xgr_random_params {
  xgr_ints shape;
  int64_t seed;
  bool normal;
} xgr_random_params;

/* random_bits(like, seed): unsigned integers of the type and shape of `like`, which follow from the int64 seed alone.
 */

/* variates(seeds, a, b?): all of one shape. Each seed, a float64 from `random`, gives one draw: from the gamma
 * distribution of shape a, Poisson's of rate a, or the binomial one of a trials with chance b. A negative a gives NaN.
 */
enum { XGR_VARIATE_GAMMA, XGR_VARIATE_POISSON, XGR_VARIATE_BINOMIAL };
typedef struct xgr_variate_params {
  int64_t distribution;
} xgr_variate_params;

/* reinterpret(x): the same bytes as the output's type, which has the same element size.
 * copy(x): the same tensor.
 * convert(x): the same numbers as the output's type. It alone can quantise per row. */

/* concat(x...): the inputs have one type. chunk(x): as many pieces as there are outputs, by torch.chunk's rule. */
typedef struct xgr_axis_params {
  int64_t axis;
} xgr_axis_params;

/* These three have xgr_axis_params.
 * take(x, indices): x at these places along the axis. The indices have any rank, and their dims replace the axis.
 * gather(x, indices): as torch.gather. The result has the shape of the indices.
 * update_slice(x, update, start): x, with `update` written from `start` along the axis. `start` is one integer, and is
 * not a size input, so a new one reshapes nothing.
 *
 * put(x, indices, values), scatter(x, indices, values): x, with the elements that take or gather would read replaced by
 * `values`, which broadcast to them; or, if `accumulate`, combined with them by `reduction`. Of equal indices the last
 * wins. Only put lets an index count from the end. */
enum { XGR_PUT_SUM, XGR_PUT_PRODUCT, XGR_PUT_MAX, XGR_PUT_MIN };
typedef struct xgr_put_params {
  int64_t axis;
  bool accumulate;
  int64_t reduction;
} xgr_put_params;

/* These give int64.
 * wrap_indices(indices, dim): checks them against the one integer `dim`, and counts the negative ones from its end.
 * nonzero(x): [count, rank], the coordinates of the elements that are not 0.
 * repeat_indices(counts): each i, counts[i] times over.
 * bucketize(x, boundaries [N]): how many of the ascending boundaries are below each x, or if `right`, not above it.
 * Boundaries [..., N] have a row for each row of x [..., M]. */
typedef struct xgr_bucketize_params {
  bool right;
} xgr_bucketize_params;

/* embedding_bag(table [N, D], indices [K], offsets, weights [K]?): bag b has the indices from offsets[b] up to the next
 * offset, less any that equal `padding`. If `has_last_offset`, the last offset is K, and starts none. The weights scale
 * the rows of a sum or mean. It gives the result [B, D], which is 0 for an empty bag; each bag's count [B]; and the row
 * of each maximum [B, D], or else [B, 0]. */
enum { XGR_BAG_SUM, XGR_BAG_MEAN, XGR_BAG_MAX };
typedef struct xgr_bag_params {
  int64_t mode;
  bool has_last_offset, has_padding;
  int64_t padding;
} xgr_bag_params;

/* pad(x): one amount for each dim, or an empty list for none. `value` is in real units. */
typedef struct xgr_pad_params {
  xgr_ints before, after;
  double value;
} xgr_pad_params;

/* The operators of unary.inc, as f(x). Only elu and leaky_relu have `alpha`; clamp applies the node's range.
 * The operators of binary.inc, as f(a, b), broadcast. add, subtract, multiply and divide clamp.
 * Comparisons and logical operators give bools by default. */
typedef struct xgr_unary_params {
  double alpha;
} xgr_unary_params;

/* where(condition, a, b): broadcasts. The result has a's type by default.
 * dim_size(x): one of its dims, by xgr_axis_params, as an int64 of rank 0.
 * arange(start, stop, step): each is one number. The result is int64 by default, or float32 if any of them is real. */

/* linear(x [..., K], weight [N, K], bias [N]?), clamps. If `input_major`, the weight is [K, N].
 * matmul(a [..., M, K], b [..., K, N]): both of rank 2 or more, and the batch dims broadcast. */
typedef struct xgr_linear_params {
  bool input_major;
  bool in_float16; /* Whatever the types, the input and short sums may be rounded to float16. */
} xgr_linear_params;

/* chosen_matmul(a [..., M, K], table [E, N, K], choices): [..., M, count * N]. Each matrix of `a` has the next `count`
 * choices, and its products with those matrices of the table stand side by side. If `input_major`, the table is
 * [E, K, N]. */
typedef struct xgr_chosen_params {
  int64_t count;
  bool input_major;
} xgr_chosen_params;

enum { XGR_CHOICES = 2 };

/* Images are [N, spatial..., C], with one to three spatial dims. Each list has an entry for each spatial dim, or is
 * empty, which means 1 for strides and dilations and 0 for the rest. */
typedef struct xgr_window {
  xgr_ints stride, dilation, pad_before, pad_after;
} xgr_window;

/* conv(image, filter [O, spatial..., C / groups], bias [O]?), clamps. A `groups` of 0 means 1.
 * depthwise_conv(image, filter [1, spatial..., O], bias [O]?), clamps. O is a multiple of C. `groups` is 0, or C.
 * conv_transpose(image, filter [O, spatial..., C / groups], bias [O]?), clamps. The pads are cut from the result, and
 * `output_padding` is added at its end. */
typedef struct xgr_conv_params {
  xgr_window window;
  int64_t groups;
  xgr_ints output_padding;
} xgr_conv_params;

/* max_pool(image), average_pool(image), clamp. Padding counts in neither. A max_pool's `size` may exceed a dim that has
 * no padding or dilation if `may_overhang`; the window is then all of that dim.
 * argmax_pool(image) gives the maxima, and as int32 the place of each first one within its window. The stride is the
 * size, and a last window that is cut short is dropped unless it is the only one.
 * max_pool_indices(image) gives, as int64, the number within its image of the pixel that has each maximum.
 * With `ceil_mode` a last window may run past the padding, unless it would start past the image. An average divides by
 * `divisor` if that is not 0, or else with `counts_padding` by the taps on the padded image. */
typedef struct xgr_pool_params {
  xgr_window window;
  xgr_ints size;
  bool may_overhang;
  bool ceil_mode;
  bool counts_padding;
  int64_t divisor;
} xgr_pool_params;

/* adaptive_average_pool(image, sizes...), resize_linear(image, sizes...): `size` is the output's spatial dims.
 * Only resize_linear has `align_corners`; without it, pixels have their centres at halves.
 * adaptive_max_pool(image, sizes...) gives the maxima, and their indices as max_pool_indices does. */
typedef struct xgr_resize_params {
  xgr_ints size;
  bool align_corners;
} xgr_resize_params;

enum { XGR_FILTER_NEAREST, XGR_FILTER_LINEAR, XGR_FILTER_ANTIALIASED_LINEAR, XGR_FILTER_ANTIALIASED_CUBIC };

/* resample(x, sizes...): interpolates along one axis, to `size`, or if that is empty to its length times `scale`.
 * A `scale` that is not 0 also spaces the samples. Integers are rounded, and saturate. */
typedef struct xgr_resample_params {
  int64_t axis;
  xgr_ints size;
  double scale;
  int64_t filter;
  bool align_corners;
} xgr_resample_params;

/* grid_sample(image [N, H, W, C], grid [N, P, Q, 2]), or (image [N, D, H, W, C], grid [N, P, Q, R, 3]): the modes are
 * numbered as in PyTorch's grid_sampler_2d. */
typedef struct xgr_grid_params {
  int64_t interpolation, padding;
  bool align_corners;
} xgr_grid_params;

/* Along one axis, with xgr_axis_params. All but the first three give int64 indices along it.
 * running_sum(x), running_product(x), running_log_sum_exp(x): of each element and those before it.
 * running_argmax(x), running_argmin(x): of the last extreme so far. argmax(x), argmin(x): of the first extreme, with
 * the axis kept as 1. NaN is both extremes.
 * argsort(x, count), argsort_descending(x, count): the first `count` of a stable sort in which NaN is largest. */

/* distances(a [..., P, M], b [..., R, M]?): [..., P, R], the norm of this `power` of each difference of rows. The batch
 * dims broadcast. Without b, those of each row of the matrix a from its later rows, in one dim. */
typedef struct xgr_distance_params {
  double power;
} xgr_distance_params;

/* fft(x, length): x is float or complex, and the size input `length` is the result's dim along the axis. The result is
 * complex by default, and then x has that dim too. If it is given a float type, x has the first length / 2 + 1 numbers
 * of a Hermitian sequence. It is divided by the length to the power of `normalization` / 2. */
typedef struct xgr_fft_params {
  int64_t axis;
  bool inverse;
  int64_t normalization;
} xgr_fft_params;

/* sum(x), mean(x), product(x), max(x), min(x), any(x), all(x): over `axes`. An empty list reduces nothing.
 * max and min refuse an axis of size 0. any and all give bools by default. */
typedef struct xgr_reduce_params {
  xgr_ints axes;
  bool keep_dims;
} xgr_reduce_params;

/* softmax(x), log_softmax(x): over the last dim.
 * layer_norm(x, weight?, bias?): over the last `row_rank` dims (0 means 1), which are the weight's and bias's shape. */
typedef struct xgr_norm_params {
  int64_t row_rank;
  double epsilon;
} xgr_norm_params;

/* group_moments(image): for each channel, the mean of its group over the pixels, and 1 / sqrt(variance + epsilon).
 * Both are [N, 1..., C]. All is float32. */
typedef struct xgr_group_params {
  int64_t groups;
  double epsilon;
} xgr_group_params;

/* attention(q [B, H, S, D], k [B, G, T, D], v [B, G, T, E], mask?, start?, factors...) gives [B, S, H, E]. H is a
 * multiple of G. A `scale` of 0 means 1 / sqrt(D). `mask` broadcasts to [B, H, S, T]: a float is added to the scores,
 * and any other type says which keys are visible. `start` is one integer, and is not a size: with it only the keys
 * before start + S are read. If `causal`, row i sees the keys up to start + i. A row that sees none is NaN unless
 * `zero_masked_rows`. The optional factors are [B, G, T, 1]: scales and zero points of the keys, and then of the
 * values. */
typedef struct xgr_attention_params {
  double scale;
  bool causal;
  bool zero_masked_rows;
} xgr_attention_params;

/* hadamard(x): the normalised Walsh-Hadamard transform of the last dim, which is a power of two, or 28 times one.
 *
 * quantized_embedding(table [V, bytes], indices, scales [V] or [V, groups], zero_points?): the indexed rows, as
 * (number - zero point) * scale, in float32 by default. 4-bit numbers are stored plus 8, the first of a byte highest;
 * 2-bit ones plus 2, the first lowest. A table in a storage format has no scales and no `bits`. */
typedef struct xgr_embedding_params {
  int64_t bits;
} xgr_embedding_params;

/* gated_delta_rule(q [B, H, T, K], k [B, G, T, K], v [B, G, T, V], decay [B, G, T] or [B, G, T, K], beta [B, G, T],
 * state [B, G, K, V]) gives [B, H, T, V] and the next state. All are float32, and H is a multiple of G.
 *
 * expert_linear(x [M, K], experts [E, bytes], choices [M]): [M, outputs], each row of the float32 x times the matrix of
 * the expert that it has chosen. The matrices are as torchao packs them, with 4 or 8 bits. */
typedef struct xgr_expert_params {
  int64_t outputs, group_size, bits;
} xgr_expert_params;

#endif
