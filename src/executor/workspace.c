#include "executor/internals.h"

xgr_status xgr_workspace_create(xgr_allocator allocator, xgr_workspace** out_workspace, xgr_error* error) {
  *out_workspace = NULL;
  xgr_workspace* workspace = xgr_allocate(allocator, 1, sizeof *workspace);
  if (workspace == NULL) {
    return xgr_out_of_memory(error);
  }
  workspace->arena.allocator = allocator;
  const xgr_status status = xgr_renew_runner_states(workspace->runner_states, error);
  if (status != XGR_OK) {
    xgr_workspace_destroy(workspace);
    return status;
  }
  *out_workspace = workspace;
  return XGR_OK;
}

void xgr_workspace_destroy(xgr_workspace* workspace) {
  if (workspace != NULL) {
    xgr_close_runner_states(workspace->runner_states);
    xgr_arena_free(&workspace->arena);
    xgr_free(workspace->arena.allocator, workspace);
  }
}

xgr_arena* xgr_workspace_arena(xgr_workspace* workspace) { return &workspace->arena; }

bool xgr_workspace_take(xgr_workspace* workspace) { return xgr_activity_begin(&workspace->activity); }
void xgr_workspace_give_back(xgr_workspace* workspace) { xgr_activity_end(&workspace->activity); }
void xgr_workspace_cancel(xgr_workspace* workspace) { xgr_activity_cancel(&workspace->activity); }

void xgr_workspace_cancel_when(xgr_workspace* workspace, bool (*condition)(void* context), void* context) {
  workspace->activity.condition = condition;
  workspace->activity.context = context;
}

xgr_status xgr_workspace_trim(xgr_workspace* workspace, xgr_error* error) {
  xgr_arena_free(&workspace->arena);
  return xgr_renew_runner_states(workspace->runner_states, error);
}
