/* The elementwise operators of one input, as XGR_UNARY(name, flags, XNNPACK's operator, real result, integer result).
 * The results are expressions in x and alpha. unary.c defines the flags and the helpers. */

// clang-format off
XGR_UNARY(clamp,      INTEGERS | CLAMPS, XNN(clamp),       x,                                          x)
XGR_UNARY(abs,        INTEGERS,          XNN(abs),         fabs(x),                                    x < 0 ? negated(x) : x)
XGR_UNARY(negate,     INTEGERS,          XNN(negate),      -x,                                         negated(x))
XGR_UNARY(square,     INTEGERS,          XNN(square),      x * x,                                      squared(x))
XGR_UNARY(floor,      INTEGERS,          XNN(floor),       floor(x),                                   x)
XGR_UNARY(ceil,       INTEGERS,          XNN(ceiling),     ceil(x),                                    x)
XGR_UNARY(sqrt,       XNN_IS_WRONG,      NO_XNN,           sqrt(x),                                    0)
XGR_UNARY(rsqrt,      XNN_IS_WRONG,      NO_XNN,           1 / sqrt(x),                                0)
XGR_UNARY(exp,        XNN_IS_WRONG,      NO_XNN,           exp(x),                                     0)
XGR_UNARY(log,        XNN_IS_WRONG,      NO_XNN,           log(x),                                     0)
XGR_UNARY(sin,        0,                 XNN(sine),        sin(x),                                     0)
XGR_UNARY(cos,        0,                 XNN(cosine),      cos(x),                                     0)
XGR_UNARY(tanh,       0,                 XNN(tanh),        tanh(x),                                    0)
XGR_UNARY(sigmoid,    0,                 XNN(sigmoid),     1 / (1 + exp(-x)),                          0)
XGR_UNARY(gelu,       0,                 XNN(gelu),        x / 2 * (1 + erf(x * (real)SQRT_HALF)),     0)
XGR_UNARY(gelu_tanh,  0,                 NO_XNN,           x / 2 * (1 + tanh((real)SQRT_2_OVER_PI * (x + (real)0.044715 * x * x * x))), 0)
XGR_UNARY(hardswish,  0,                 XNN(hardswish),   x * (x < -3 ? 0 : x > 3 ? 6 : x + 3) / 6,   0)
XGR_UNARY(elu,        ALPHA,             XNN(elu),         x > 0 ? x : alpha * expm1(x),               0)
XGR_UNARY(leaky_relu, ALPHA,             XNN(leaky_relu),  x > 0 ? x : alpha * x,                      0)
// clang-format on
