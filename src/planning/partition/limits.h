/* Says why each step ends where it does, for those whose runner has not. */
#ifndef XGR_PLANNING_PARTITION_LIMITS_H
#define XGR_PLANNING_PARTITION_LIMITS_H

#include "planning/plan.h"

xgr_status xgr_explain_limits(xgr_plan* plan, xgr_error* error);

#endif
