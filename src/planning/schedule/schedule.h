/* Works out when each step runs, and what the steps ask of each value. Linear in the graph's size. */
#ifndef XGR_PLANNING_SCHEDULE_SCHEDULE_H
#define XGR_PLANNING_SCHEDULE_SCHEDULE_H

#include "planning/plan.h"

/* Fills in the steps' timings, and the plan's stages and uses. */
xgr_status xgr_schedule(xgr_plan* plan, xgr_error* error);

/* Schedules a copy of a plan again, for other held inputs. The copy has its own steps and uses, and keeps the stages.
 */
xgr_status xgr_reschedule(xgr_plan* copy, xgr_error* error);

#endif
