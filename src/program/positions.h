/* A limit of a language model's context that no exporter writes down. */
#ifndef XGR_PROGRAM_POSITIONS_H
#define XGR_PROGRAM_POSITIONS_H

#include "ir/graph.h"

/* How many values of its last input the graph has rows for, in the tables that it indexes by that, such as a learned
 * embedding of positions. SIZE_MAX if there are none. It reads constants, so the graph must not have been planned. */
size_t xgr_positions_in_tables(const xgr_graph* graph);

#endif
