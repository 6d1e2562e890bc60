/* Holds a payload against what XNNPACK lacks, and against the list of its faults. `shapes` may have unknown dims. */
#ifndef XGR_BACKEND_LEGACY_OBSTACLES_H
#define XGR_BACKEND_LEGACY_OBSTACLES_H

#include "backend/legacy/legacy.h"

/* NULL, or why the legacy compiler cannot take it, in words that live forever. XNNPACK may still refuse it with a
 * status. */
const char* xgr_legacy_obstacle(const xgr_legacy* legacy, const xgr_shape* shapes);

/* The set of faults that strike one node of a payload that has no obstacle. */
uint32_t xgr_legacy_faults(const xgr_legacy* legacy, const xgr_shape* shapes, uint32_t node);

#endif
