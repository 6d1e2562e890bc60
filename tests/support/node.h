/* Tests one node against a reference. The node is built with the public builder, and then run
 *
 *   with prefer_in_tree_kernel off    on one thread; and on two, with no input dim known at load
 *   with prefer_in_tree_kernel on
 *   with XNNPACK kept out             on two threads, and with no CPU features
 *
 * Each of these goes through all of the inputs' shapes, and then back to the first. */
#ifndef XGR_TESTS_SUPPORT_NODE_H
#define XGR_TESTS_SUPPORT_NODE_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "core/numbers.h"
#include "support/operand.h"

enum { XGR_TEST_OPERANDS = 7 };

/* Who must run the node where XNNPACK is allowed to. */
typedef enum xgr_test_runner {
  XNNPACK,
  IN_TREE,
  XNNPACK_IF_DIMS_KNOWN, /* Either, if they are not known at load. */
  IN_TREE_IF_DIMS_KNOWN,
  EITHER,
#if defined(__aarch64__)
  XNNPACK_ON_ARM64 = XNNPACK /* Elsewhere it would drop NaN. */
#else
  XNNPACK_ON_ARM64 = IN_TREE
#endif
} xgr_test_runner;

typedef struct xgr_test_node {
  xgr_test_runner runner;
  const char* op;
  const char* inputs[XGR_TEST_OPERANDS]; /* As in support/operand.h. */

  /* Such as "stride=2,1 min=0.0". A number with a point is real, and "?" is taken from the next size input. */
  const char* attributes;

  /* The first may name the output's format. One with contents is the expected result, in place of the reference's. */
  const char* outputs[XGR_TEST_OPERANDS];

  const char* kernel; /* Optional: the name of the kernel that must run it when in-tree kernels are preferred. */
} xgr_test_node;

/* What a reference gets. It ignores the range and the output's format, which are applied to its result. */
typedef struct xgr_reference_call {
  const xgr_test_node* node;
  xgr_region* region;
  size_t input_count, output_count;
  xgr_reals inputs[XGR_TEST_OPERANDS];
  xgr_reals outputs[XGR_TEST_OPERANDS];
} xgr_reference_call;

typedef void xgr_reference(xgr_reference_call* call);

/* How many numbers an attribute has, and one of them. */
size_t xgr_attribute_count(const xgr_reference_call* call, const char* name);
int64_t xgr_attribute_int(const xgr_reference_call* call, const char* name, size_t index, int64_t if_absent);
double xgr_attribute_real(const xgr_reference_call* call, const char* name, double if_absent);

/* Between row-major positions and indices. xgr_position broadcasts: `index` has `rank` entries, and ends aligned. */
void xgr_index_at(const xgr_shape* shape, int64_t position, int64_t* out_index);
int64_t xgr_position(const xgr_shape* shape, const int64_t* index, uint32_t rank);

/* `reference` may be NULL if the nodes list their results. */
void xgr_check_nodes(const xgr_test_node* nodes, size_t count, xgr_reference* reference);

/* What one run gives, with prefer_in_tree_kernel and optimize off. Wrong numbers do not fail the test. */
typedef struct xgr_test_outcome {
  bool has_run, is_in_xnnpack;
  size_t mistakes;
} xgr_test_outcome;
xgr_test_outcome xgr_try_node(const xgr_test_node* node, xgr_reference* reference);

typedef struct xgr_bad_node {
  const char* message; /* A part of it. */
  const char* op;
  const char* inputs[XGR_TEST_OPERANDS];
  const char* attributes;
  const char* outputs[XGR_TEST_OPERANDS];
} xgr_bad_node;

/* Each must be refused by the builder; and, if no input dim is known there, by the builder or in a run. */
void xgr_check_refusals(const xgr_bad_node* nodes, size_t count);

#define XGR_CHECK_NODES(reference, ...)                         \
  do {                                                          \
    static const xgr_test_node listed[] = {__VA_ARGS__};        \
    xgr_check_nodes(listed, XGR_COUNT_OF(listed), (reference)); \
  } while (0)

#define XGR_CHECK_REFUSALS(...)                         \
  do {                                                  \
    static const xgr_bad_node listed[] = {__VA_ARGS__}; \
    xgr_check_refusals(listed, XGR_COUNT_OF(listed));   \
  } while (0)

/* Rows of these tables leave out the members that they do not need. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#endif
