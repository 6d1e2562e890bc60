/* The functions that a kernel can apply to its result on the way out. */
#ifndef XGR_KERNELS_ACTIVATION_H
#define XGR_KERNELS_ACTIVATION_H

/* Each is an operator, and has a function xgr_<name> in vector_math.h. */
#define XGR_EACH_ACTIVATION(each) \
  each(gelu) each(gelu_tanh) each(silu) each(hardswish) each(sigmoid) each(tanh) each(hardsigmoid)

#define XGR_ACTIVATION_MEMBER(name) XGR_ACTIVATION_##name,
typedef enum xgr_activation { XGR_ACTIVATION_NONE, XGR_EACH_ACTIVATION(XGR_ACTIVATION_MEMBER) } xgr_activation;

#endif
