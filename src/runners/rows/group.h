/* A group of nodes that one row program can compute. It grows backwards from its result: each of its *sources* is a
 * value that it loads, until the node that makes that is taken in. */
#ifndef XGR_RUNNERS_ROWS_GROUP_H
#define XGR_RUNNERS_ROWS_GROUP_H

#include "ir/runner.h"
#include "operators/common/row_loop.h"

enum { XGR_ROW_MOST_MEMBERS = 32 };

/* A value, and how it lies in the group's space. A dim that is known to be 1 goes with none. */
typedef struct xgr_placed_value {
  xgr_value_id value;
  xgr_axis_map map;
} xgr_placed_value;

typedef struct xgr_row_group {
  xgr_survey* survey;
  bool has_whole_rows; /* Its tiles will be, so members may work along them. */
  uint32_t rank;       /* Of the space. */
  xgr_placed_value result;
  uint32_t member_count, source_count;
  const xgr_node* members[XGR_ROW_MOST_MEMBERS];
  xgr_axis_map member_maps[XGR_ROW_MOST_MEMBERS];
  bool is_borrowed[XGR_ROW_MOST_MEMBERS];
  xgr_placed_value sources[XGR_ROW_MOST_SOURCES];
} xgr_row_group;

/* The result starts as its one source. */
void xgr_row_group_start(xgr_row_group* group, xgr_survey* survey, xgr_value_id result, bool has_whole_rows);

/* Takes in the node that makes a source, whose inputs become sources. False, with nothing changed, if that node is
 * not free, if a row program cannot compute it there, or if the group is full. The order of the sources changes. */
bool xgr_row_group_take(xgr_row_group* group, uint32_t source, bool is_borrowed);

/* Says whether to take in a source's node, and how. */
typedef enum xgr_taking { XGR_LEAVE, XGR_OWN, XGR_BORROW } xgr_taking;
typedef xgr_taking xgr_row_policy(const xgr_row_group* group, const xgr_placed_value* source, const void* context);

/* Offers each source to the policy once, the latest first: so every member that reads it has joined by then. */
void xgr_row_group_grow(xgr_row_group* group, xgr_row_policy* policy, const void* context);

void xgr_row_group_join(const xgr_row_group* group, xgr_claim* claim);

/* For the compiler: where a member's input lies, which must be a tensor that is given. */
xgr_placed_value xgr_row_group_input(const xgr_row_group* group, uint32_t member, uint32_t input);

/* A constant of one element is no source, but a part of the program. */
bool xgr_is_number(const xgr_array* array);

bool xgr_placed_values_equal(const xgr_placed_value* a, const xgr_placed_value* b);

#endif
