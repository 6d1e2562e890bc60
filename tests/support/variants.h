/* Runs a check on each variant of a kernel that this CPU can run. */
#ifndef XGR_TESTS_SUPPORT_VARIANTS_H
#define XGR_TESTS_SUPPORT_VARIANTS_H

#include "kernels/vector/variants.h"

#define XGR_LIST_FEATURES(name, set, features) features,

/*   XGR_FOR_EACH_VARIANT(cpu) { check(xgr_some_kernels_for(*cpu)); }   The scalar one comes last. */
#define XGR_FOR_EACH_VARIANT(cpu)                                                     \
  for (const xgr_cpu_features* cpu = (const xgr_cpu_features[]){XGR_EACH_DOT_VARIANT( \
           XGR_LIST_FEATURES, ) ~0U}; /* NOLINT(bugprone-macro-parentheses) */        \
       *(cpu) != ~0U; (cpu)++)                                                        \
    if (xgr_cpu_has(xgr_cpu_detect(), *(cpu))) /* NOLINT(readability-braces-around-statements) */

#endif
