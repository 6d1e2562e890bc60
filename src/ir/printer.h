/* Prints graphs as stable text. */
#ifndef XGR_IR_PRINTER_H
#define XGR_IR_PRINTER_H

#include "ir/graph.h"

/* printf to a writer. Control characters other than the newline become '?'. A piece is cut at 1023 bytes. */
void xgr_print(xgr_writer writer, const char* format, ...) XGR_PRINTF(2);

/* One node without its newline:  %3: float32[1,?] = softmax(%2) */
void xgr_print_node(const xgr_graph* graph, const xgr_node* node, xgr_writer writer);

/* The same for an input, a constant or a state. */
void xgr_print_source(const xgr_graph* graph, xgr_value_id id, xgr_writer writer);

/* The lines for the inputs, constants and states, and those for the updates of states and the outputs. */
void xgr_print_sources(const xgr_graph* graph, xgr_writer writer);
void xgr_print_outputs(const xgr_graph* graph, xgr_writer writer);

#endif
