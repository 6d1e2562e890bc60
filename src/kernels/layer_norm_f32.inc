/* The variants of xgr_layer_norm_f32, best first, as XGR_KERNEL(function, the CPU features that it needs). */
#if XGR_HAVE_AVX2
XGR_KERNEL(xgr_layer_norm_f32_avx2, XGR_CPU_AVX2)
#endif
XGR_KERNEL(xgr_layer_norm_f32_scalar, 0)
