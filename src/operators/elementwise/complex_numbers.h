/* What the operators on complex numbers share. */
#ifndef XGR_OPERATORS_ELEMENTWISE_COMPLEX_NUMBERS_H
#define XGR_OPERATORS_ELEMENTWISE_COMPLEX_NUMBERS_H

#include "operators/operators.h"

static inline bool xgr_dtype_is_complex(xgr_dtype dtype) { return xgr_traits(dtype)->category == XGR_CLASS_COMPLEX; }

/* XGR_DTYPE_NONE unless `whole` is complex. */
xgr_dtype xgr_complex_part_dtype(xgr_dtype whole);

/* The operator that is to complex numbers what this transcendental function is to reals, or NULL. */
const xgr_op* xgr_complex_form(const xgr_op* real);

#endif
