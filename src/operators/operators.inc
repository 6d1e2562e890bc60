/* Every operator, as XGR_OP(name). Its descriptor is xgr_op_<name>; operators.h has its inputs and parameters. */

/* views.c, slice.c */
XGR_OP(reshape)
XGR_OP(transpose)
XGR_OP(slice)
XGR_OP(expand)
XGR_OP(unsqueeze)
XGR_OP(squeeze)
XGR_OP(reinterpret)
XGR_OP(copy)

/* strided.c, complex_numbers.c, random.c, random_bits.c */
XGR_OP(as_strided)
XGR_OP(complex_to_pairs)
XGR_OP(complex_from_pairs)
XGR_OP(random)
XGR_OP(random_bits)

/* variates.c */
XGR_OP(variates)

/* concat.c, pad.c */
XGR_OP(concat)
XGR_OP(chunk)
XGR_OP(pad)

/* indexing.c */
XGR_OP(take)
XGR_OP(put)
XGR_OP(gather)
XGR_OP(scatter)
XGR_OP(update_slice)

/* positions.c, embedding_bag.c */
XGR_OP(wrap_indices)
XGR_OP(nonzero)
XGR_OP(repeat_indices)
XGR_OP(bucketize)
XGR_OP(embedding_bag)

/* convert.c, unary.c, binary.c */
XGR_OP(convert)
#define XGR_UNARY(name, ...) XGR_OP(name)
#include "operators/unary.inc"
#undef XGR_UNARY
#define XGR_BINARY(name, ...) XGR_OP(name)
#include "operators/binary.inc"
#undef XGR_BINARY

/* where.c, generators.c */
XGR_OP(where)
XGR_OP(dim_size)
XGR_OP(arange)

/* linear.c, matmul.c, chosen_matmul.c, convolution.c */
XGR_OP(linear)
XGR_OP(matmul)
XGR_OP(chosen_matmul)
XGR_OP(conv)
XGR_OP(depthwise_conv)
XGR_OP(conv_transpose)

/* pooling.c, adaptive_pooling.c, resize.c, resample.c, grid_sample.c */
XGR_OP(max_pool)
XGR_OP(average_pool)
XGR_OP(argmax_pool)
XGR_OP(max_pool_indices)
XGR_OP(adaptive_average_pool)
XGR_OP(adaptive_max_pool)
XGR_OP(resize_linear)
XGR_OP(resample)
XGR_OP(grid_sample)

/* lines.c, distances.c, fft.c */
XGR_OP(running_sum)
XGR_OP(running_product)
XGR_OP(running_log_sum_exp)
XGR_OP(running_argmax)
XGR_OP(running_argmin)
XGR_OP(argmax)
XGR_OP(argmin)
XGR_OP(argsort)
XGR_OP(argsort_descending)
XGR_OP(distances)
XGR_OP(fft)

/* reduce.c, softmax.c, layer_norm.c */
XGR_OP(sum)
XGR_OP(mean)
XGR_OP(product)
XGR_OP(max)
XGR_OP(min)
XGR_OP(any)
XGR_OP(all)
XGR_OP(softmax)
XGR_OP(log_softmax)
XGR_OP(layer_norm)

/* group_moments.c */
XGR_OP(group_moments)

/* attention.c, hadamard.c, embedding.c */
XGR_OP(attention)
XGR_OP(hadamard)
XGR_OP(quantized_embedding)

/* delta_rule.c, experts.c */
XGR_OP(gated_delta_rule)
XGR_OP(expert_linear)
