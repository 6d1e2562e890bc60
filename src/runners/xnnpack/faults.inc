/* XNNPACK's faults, as XGR_FAULT(name, whether it strikes the node `call`, what goes wrong). faults.c defines the
 * helpers. A condition with !ARM64 is of a fault that NEON's kernels do not have. */

// clang-format off
XGR_FAULT(HALF_SUM, is_half(call) && (call->op->multiply_adds != NULL || averages_windows(call) || IS(softmax)),
          "XNNPACK would add these float16 numbers up in float16")
XGR_FAULT(HALF_RESIZE, is_half(call) && IS(resize_linear),
          "XNNPACK's differences of float16 pixels overflow")
XGR_FAULT(HALF_CLAMP_NAN, !ARM64 && call->outputs[0]->dtype == XGR_FLOAT16 &&
                              (IS(clamp) || !xgr_range_is_full(call->range)),
          "XNNPACK's float16 clamps drop NaN")
XGR_FAULT(MAX_POOL_NAN, !ARM64 && is_float(call) && IS(max_pool),
          "XNNPACK's max pool drops NaN")
XGR_FAULT(AVERAGE_POOL_NAN, !ARM64 && is_single(call) && averages_windows(call),
          "XNNPACK's average pool drops NaN")
XGR_FAULT(ARGMAX_POOL, IS(argmax_pool),
          "XNNPACK's argmax pool skips NaN, and numbers a window's places its own way")
XGR_FAULT(EXTREMUM_NAN, !ARM64 && is_float(call) && (IS(minimum) || IS(maximum)),
          "XNNPACK's minimum and maximum drop NaN")
XGR_FAULT(ROOT, !ARM64 && is_float(call) && IS(sqrt),
          "XNNPACK's root of infinity is NaN")
XGR_FAULT(RECIPROCAL_ROOT, !ARM64 && is_single(call) && IS(rsqrt),
          "XNNPACK's reciprocal root of 0 and of infinity is NaN")
XGR_FAULT(HALF_RECIPROCAL_ROOT, !X86 && is_half(call) && IS(rsqrt),
          "XNNPACK's reciprocal root of a tiny float16 number is minus infinity")
XGR_FAULT(LOG, is_single(call) && IS(log),
          "XNNPACK's logarithm loses NaN or overflows")
XGR_FAULT(PRELU_OF_ZERO, IS(prelu) && is_float(call) && !is_finite_constant(call->inputs[1]),
          "XNNPACK's PReLU of 0 ignores a slope that is not finite")
XGR_FAULT(SPARE_TAPS, (IS(conv) || IS(depthwise_conv)) && is_single(call) && has_spare_taps(call),
          "XNNPACK would fill this window up with other pixels times 0, and so spread NaN")
/* XNNPACK uses all that the CPU has, even if `cpu` is narrower. */
XGR_FAULT(FAR_SIGMOID, is_single(call) && IS(sigmoid) && xgr_cpu_has(cpu | xgr_cpu_detect(), XGR_CPU_AVX512),
          "with AVX-512, XNNPACK's sigmoid is NaN far from 0")
XGR_FAULT(BFLOAT16_ROUNDING, call->outputs[0]->dtype == XGR_BFLOAT16,
          "XNNPACK truncates to bfloat16 rather than rounding")
XGR_FAULT(FIXED_POINT_RANGE, (IS(convert) || IS(leaky_relu)) && !slopes_fit(call),
          "the ratio of the scales is outside XNNPACK's fixed-point range")
XGR_FAULT(DILATED_PADDED_POOL, IS(max_pool) && is_dilated_and_padded(call),
          "XNNPACK finds wrong maxima at the borders of a window both dilated and padded")
XGR_FAULT(OUTPUT_BELOW_STRIDE, IS(conv_transpose) && may_be_below_stride(call),
          "XNNPACK overruns a transposed convolution whose output is smaller than its stride")
XGR_FAULT(LONG_INTEGER_SUM, (IS(sum) || IS(mean) || IS(adaptive_average_pool)) && integer_sum_may_overflow(call),
          "a sum of so many 8-bit numbers may overflow in XNNPACK")
XGR_FAULT(FILTER_ZERO_POINT, filter_of(call) != NULL && !is_centred(filter_of(call)),
          "XNNPACK would ignore this filter's zero point")
XGR_FAULT(BIAS_SCALE, filter_of(call) != NULL && !bias_has_accumulator_scale(call),
          "XNNPACK needs an integer bias whose scales are the input's times the filter's")
XGR_FAULT(SCALED_BIAS, filter_of(call) != NULL && is_float(call) && xgr_call_input(call, XGR_BIAS) != NULL,
          "with a float input, XNNPACK would multiply the bias by the weight's scales")
XGR_FAULT(ODD_NIBBLES, filter_of(call) != NULL && filter_of(call)->dtype == XGR_UINT4 &&
                           xgr_shape_back(&filter_of(call)->shape, 1) % 2 != 0,
          "XNNPACK misreads rows of 4-bit weights that end in half a byte")
XGR_FAULT(BLOCKS_WITHOUT_AVX2, X86 && !xgr_cpu_has(cpu, XGR_CPU_AVX2) && filter_of(call) != NULL &&
                                   xgr_array_is_quantized(filter_of(call), XGR_QUANTIZED_PER_BLOCK),
          "XNNPACK's blockwise kernels make misaligned loads without AVX2")
XGR_FAULT(ARM32_INT8_CONV, ARM32 && IS(conv) && call->inputs[0]->dtype == XGR_INT8,
          "XNNPACK crashes on an int8 convolution with one output pixel on some 32-bit Arm cores")
// clang-format on

#undef XGR_FAULT
