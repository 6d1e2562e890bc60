/* xgr inspect --graph: prints graphs while their program loads. */
#ifndef XGR_TOOL_GRAPHS_H
#define XGR_TOOL_GRAPHS_H

#include "arguments.h"

/* Set `parsed`, and zero the rest. */
typedef struct graph_printer {
  const arguments* parsed;
  size_t printed_count;
  const char* first_method;
  char names[XGR_ERROR_SIZE]; /* Of the first method's snapshots. */
} graph_printer;

/* All zeros unless the command line asks for a graph. */
xgr_snapshot_observer graph_printer_observer(graph_printer* printer);

/* After the load: fails unless some graph had the name that was asked for. */
bool graph_printer_finish(const graph_printer* printer);

#endif
