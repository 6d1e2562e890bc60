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

XGR_BINARY(pow,           INTEGERS,            NO_XNN, pow(a, b),                   integer_power(a, b))
XGR_BINARY(atan2,         0,                   NO_XNN, atan2(a, b),                 0)
XGR_BINARY(hypot,         0,                   NO_XNN, hypot(a, b),                 0)
XGR_BINARY(floor_divide,  DIVIDES,             NO_XNN, FLOOR_DIVIDE(a, b),          floor_divide(a, b))
XGR_BINARY(trunc_divide,  DIVIDES,             NO_XNN, trunc(a / b),                trunc_divide(a, b))
XGR_BINARY(remainder,     DIVIDES,             NO_XNN, WITH_SIGN_OF(b, fmod(a, b)), WITH_SIGN_OF(b, trunc_remainder(a, b)))
XGR_BINARY(fmod,          DIVIDES,             NO_XNN, fmod(a, b),                  trunc_remainder(a, b))
XGR_BINARY(equal,         TESTS,               NO_XNN, a == b,                      a == b)
XGR_BINARY(not_equal,     TESTS,               NO_XNN, a != b,                      a != b)
XGR_BINARY(less,          TESTS,               NO_XNN, a < b,                       a < b)
XGR_BINARY(less_equal,    TESTS,               NO_XNN, a <= b,                      a <= b)
XGR_BINARY(greater,       TESTS,               NO_XNN, a > b,                       a > b)
XGR_BINARY(greater_equal, TESTS,               NO_XNN, a >= b,                      a >= b)
XGR_BINARY(logical_and,   TESTS,               NO_XNN, (a != 0) & (b != 0),         (a != 0) & (b != 0))
XGR_BINARY(logical_or,    TESTS,               NO_XNN, (a != 0) | (b != 0),         (a != 0) | (b != 0))
XGR_BINARY(logical_xor,   TESTS,               NO_XNN, (a != 0) ^ (b != 0),         (a != 0) ^ (b != 0))
XGR_BINARY(bitwise_and,   INTEGERS | NO_REALS, NO_XNN, 0,                           a & b)
XGR_BINARY(bitwise_or,    INTEGERS | NO_REALS, NO_XNN, 0,                           a | b)
XGR_BINARY(bitwise_xor,   INTEGERS | NO_REALS, NO_XNN, 0,                           a ^ b)
XGR_BINARY(shift_left,    INTEGERS | NO_REALS, NO_XNN, 0,                           b < 0 || b > 63 ? 0 : WRAPPING(a, <<, b))
XGR_BINARY(shift_right,   INTEGERS | NO_REALS, NO_XNN, 0,                           a >> (b < 0 || b > 63 ? 63 : b))
// clang-format on
