/* The interface between the partitioner and those who run nodes. A runner is offered each node that is still free, and
 * may claim a connected group around it, to be run by one kernel as one step. That is the only way to fuse. The graph
 * does not change: the members keep their shape functions, and the values between them only lose their memory. */
#ifndef XGR_IR_RUNNER_H
#define XGR_IR_RUNNER_H

#include "ir/graph.h"
#include "ir/kernel.h"

/* What a kernel computes. For a lone node, `node` is that node. For a group it is one in form: the operator and the
 * parameters of the leading member, with the operands of the whole. */
typedef struct xgr_work {
  xgr_node node;
  const xgr_kernel* kernel;
  const void* fusion;        /* As in xgr_call. */
  uint32_t described_inputs; /* Bit i: input i lies within the group, and is there only for its type and shape. */

  /* The work of other kernels that this one drives. They are set up for it, and are never executed by themselves. */
  struct xgr_work* parts;
  uint32_t part_count;

  xgr_set_up_result set_up; /* The partitioner fills it in. */
} xgr_work;

enum { XGR_MOST_MEMBERS = 64 };

/* A member is owned, so that only members read it unless it is an output; or it is borrowed, and then computed again
 * within the step. A node that only borrowers read gets no step of its own.
 *
 * The step takes the place of the node that makes its first output, so all of its inputs must be made before that. */
typedef struct xgr_claim {
  xgr_work work;       /* It has no kernel if nothing is claimed. */
  const char* refusal; /* Optional: why not, in words that live forever. */
  const char* limit;   /* Optional: why the group goes no further, likewise. */
  uint32_t member_count;
  const xgr_node* members[XGR_MOST_MEMBERS];
  bool is_borrowed[XGR_MOST_MEMBERS];
} xgr_claim;

/* The graph as runners see it. */
typedef struct xgr_survey {
  const xgr_graph* graph;
  const xgr_target* target;
  xgr_region* region;    /* Lives as long as the model. */
  bool is_out_of_memory; /* Once it is set, no claim counts. */

  bool* is_claimed;        /* One for each node. */
  bool* is_pinned;         /* One for each value: it is a result, or a step reads it, so it must be in memory. */
  uint32_t* first_readers; /* One for each value, and one more: where its readers start. */
  const xgr_node** readers;
  xgr_call_frame frame;
} xgr_survey;

typedef struct xgr_runner_def {
  const char* reason;   /* Why a step is with it, if no other runner has refused the node. */
  bool works_backwards; /* It grows groups from their last node, so it is offered the nodes in reverse. */
  void (*claim)(xgr_survey* survey, const xgr_node* node, xgr_claim* claim);

  /* Optional, for one whose kernels read past the ends of tensors. Before any claim, it has the graph copy the borrowed
   * constants to which that could happen. */
  xgr_status (*own_constants)(xgr_graph* graph, const xgr_target* target, xgr_error* error);

  /* Both or neither: what its kernels share in one instance, such as scratch of their own. A trim opens a new one and
   * closes the old one, before it trims the steps. */
  xgr_status (*open)(void** out_state, xgr_error* error);
  void (*close)(void* state);
} xgr_runner_def;

/* Set the first three members and the frame's allocator, and zero the rest. Close it even after a failure. */
xgr_status xgr_survey_open(xgr_survey* survey, xgr_error* error);
void xgr_survey_close(xgr_survey* survey);

static inline const xgr_array* xgr_survey_array(const xgr_survey* survey, xgr_value_id value) {
  return xgr_graph_array(survey->graph, value);
}

static inline bool xgr_is_claimed(const xgr_survey* survey, const xgr_node* node) {
  return survey->is_claimed[node - survey->graph->nodes.items];
}

/* The nodes that read a value or its shape, in order and each once. */
typedef struct xgr_readers {
  const xgr_node* const* items;
  size_t count;
} xgr_readers;
xgr_readers xgr_readers_of(const xgr_survey* survey, xgr_value_id value);

/* Whether a group of these nodes could keep the value to itself. Never if the target does not fuse. */
bool xgr_stays_within(const xgr_survey* survey, xgr_value_id value, const xgr_node* const* nodes, size_t count);

/* The free node that could keep the value to itself, or NULL. */
const xgr_node* xgr_sole_reader(const xgr_survey* survey, xgr_value_id value);

/* The free node that makes the value, or NULL. */
const xgr_node* xgr_free_producer(const xgr_survey* survey, xgr_value_id value);

/* A node as a call, which lasts until the next one is asked for. It is one of the graph's, or else has at most
 * XGR_LEAST_FRAME operands. */
enum { XGR_LEAST_FRAME = 8 };
xgr_call xgr_survey_call(xgr_survey* survey, const xgr_node* node);

/* A copy that lives as long as the model. NULL if memory has run out. */
void* xgr_survey_keep(xgr_survey* survey, const void* data, size_t size);

/* Gives the work's node these inputs, and one output. */
void xgr_set_operands(xgr_survey* survey, xgr_work* work, const xgr_value_id* inputs, size_t input_count,
                      xgr_value_id output);

/* There must be room. */
void xgr_add_member(xgr_claim* claim, const xgr_node* node, bool is_borrowed);

/* Claims the node alone, unless the kernel declines it. */
bool xgr_claim_alone(xgr_survey* survey, const xgr_node* node, const xgr_kernel* kernel, xgr_claim* claim);

#endif
