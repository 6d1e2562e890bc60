/* Counts the nodes that read each constant, so that it can go as soon as the last has packed it. That keeps the peak of
 * a load low. */
#ifndef XGR_PLANNING_PARTITION_CONSTANT_READERS_H
#define XGR_PLANNING_PARTITION_CONSTANT_READERS_H

#include "ir/graph.h"
#include "ir/kernel.h"

/* Set the first two, and zero the rest. */
typedef struct xgr_constant_readers {
  xgr_graph* graph;
  const xgr_constant_listener* listener;
  size_t* of_blocks;     /* One for each of the graph's. */
  xgr_table of_borrowed; /* By address. It is empty unless the listener asks. */
} xgr_constant_readers;

/* False when memory runs out. Close it either way. */
bool xgr_constant_readers_open(xgr_constant_readers* readers);
void xgr_constant_readers_close(xgr_constant_readers* readers);

/* One reader has packed the value. After the last, a constant of the graph's own is freed, and the listener is told of
 * a borrowed one. */
void xgr_constant_was_packed(xgr_constant_readers* readers, xgr_value_id id);

#endif
