/* The groups that tuned kernels run. Each claims nothing unless such a group starts at the node. */
#ifndef XGR_RUNNERS_TUNED_GROUPS_CLAIMS_H
#define XGR_RUNNERS_TUNED_GROUPS_CLAIMS_H

#include "runners/tuned/kernels.h"

/* A linear or a convolution, with the residual and the elementwise function that follow it, and if its kernel
 * can, the function that makes its input. */
void xgr_claim_product(xgr_survey* survey, const xgr_node* node, xgr_claim* claim);

/* Linears of one input, such as those of the queries, keys and values. */
void xgr_claim_projections(xgr_survey* survey, const xgr_node* node, xgr_claim* claim);

/* A conv, a depthwise_conv and perhaps a pointwise conv, between which the wide image is never whole. */
void xgr_claim_depth_first(xgr_survey* survey, const xgr_node* node, xgr_claim* claim);

/* An image times what two pointwise convs make of its mean over the pixels. */
void xgr_claim_squeeze_excite(xgr_survey* survey, const xgr_node* node, xgr_claim* claim);

/* A take of rows, and their sum or mean. */
void xgr_claim_bags(xgr_survey* survey, const xgr_node* node, xgr_claim* claim);

/* A softmax between a transpose and its inverse. */
void xgr_claim_inner_softmax(xgr_survey* survey, const xgr_node* node, xgr_claim* claim);

/* What those are made with. */

typedef enum xgr_residuals {
  XGR_NO_RESIDUAL,
  XGR_EQUAL_RESIDUAL /* Known to have its shape. */,
  XGR_ANY_RESIDUAL
} xgr_residuals;

/* The work of a product on that kernel, with its epilogue. Their nodes become members. */
xgr_work xgr_product_work(xgr_survey* survey, const xgr_node* node, const xgr_kernel* kernel, xgr_residuals residuals,
                          xgr_claim* claim);

/* Makes the claim's work that of a kernel that drives `parts`. Its inputs are `input`, and then those of each part but
 * the first. */
void xgr_claim_parts(xgr_survey* survey, const xgr_kernel* kernel, const xgr_work* parts, uint32_t count,
                     xgr_value_id input, xgr_value_id output, xgr_claim* claim);

/* The free convolution on that kernel, with two spatial dims, that alone reads `image`; or NULL. */
const xgr_node* xgr_next_convolution(xgr_survey* survey, xgr_value_id image, const xgr_kernel* kernel);

bool xgr_is_pointwise_conv(xgr_survey* survey, const xgr_node* node);

#endif
