/* Walks the nodes of a graph, and of the branches within it. */
#ifndef XGR_FLATBUFFER_NATIVE_NODES_H
#define XGR_FLATBUFFER_NATIVE_NODES_H

#include "flatbuffer/native/scope.h"

/* The inputs must have been assigned. Gives the node whose arguments are the graph's results. */
xgr_status xgr_native_walk(xgr_native_scope* scope, xgr_fb_table* out_results);

#endif
