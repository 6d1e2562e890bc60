#include "executor/internals.h"
#include "operators/xnn_weights.h"

xgr_status xgr_workspace_create(xgr_allocator allocator, xgr_workspace** out_workspace, xgr_error* error) {
  *out_workspace = NULL;
  XGR_TRY(xgr_xnn_initialize(error));
  xgr_workspace* workspace = xgr_allocate(allocator, 1, sizeof *workspace);
  if (workspace == NULL) {
    return xgr_out_of_memory(error);
  }
  workspace->arena.allocator = allocator;
  const xgr_status status = xgr_xnn_check(xnn_create_workspace(&workspace->xnnpack), "create a workspace", error);
  if (status != XGR_OK) {
    xgr_free(allocator, workspace);
    return status;
  }
  *out_workspace = workspace;
  return XGR_OK;
}

void xgr_workspace_destroy(xgr_workspace* workspace) {
  if (workspace != NULL) {
    xnn_release_workspace(workspace->xnnpack);
    xgr_arena_free(&workspace->arena);
    xgr_free(workspace->arena.allocator, workspace);
  }
}
