/* The elementwise operators of two inputs, as XGR_BINARY(name, flags, XNNPACK's operator, real result, integer result).
 * The results are expressions in a and b. binary.c defines the flags and the helpers. */

// clang-format off
XGR_BINARY(add,      INTEGERS | CLAMPS, XNN(add),      a + b,                   WRAPPING(a, +, b))
XGR_BINARY(subtract, INTEGERS | CLAMPS, XNN(subtract), a - b,                   WRAPPING(a, -, b))
XGR_BINARY(multiply, INTEGERS | CLAMPS, XNN(multiply), a * b,                   WRAPPING(a, *, b))
XGR_BINARY(divide,   CLAMPS,            XNN(divide),   a / b,                   0)
XGR_BINARY(minimum,  INTEGERS,          XNN(minimum),  a < b || a != a ? a : b, a < b ? a : b)
XGR_BINARY(maximum,  INTEGERS,          XNN(maximum),  a > b || a != a ? a : b, a > b ? a : b)
XGR_BINARY(prelu,    0,                 XNN(prelu),    a > 0 ? a : a * b,       0)
// clang-format on
