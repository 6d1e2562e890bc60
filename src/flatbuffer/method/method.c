#include "flatbuffer/method/method.h"

#include <inttypes.h>

#include "flatbuffer/aten/translate.h"
#include "flatbuffer/method/control.h"
#include "flatbuffer/method/delegate.h"
#include "flatbuffer/method/ports.h"
#include "flatbuffer/method/support.h"
#include "flatbuffer/method/user_call.h"
#include "flatbuffer/pte/fields.h"

typedef struct method_walk {
  xgr_fb_table method; /* An ExecutionPlan. */
  const xgr_pte_backends* backends;
  xgr_pte_slots slots;
} method_walk;

/* All the lists of an ExecutionPlan have elements of four bytes. */
static xgr_fb_vector method_list(const method_walk* walk, uint32_t field) {
  return xgr_fb_vector_field(walk->method, field, XGR_FB_REFERENCE);
}

static xgr_status decode_kernel_call(method_walk* walk, xgr_fb_table call, xgr_error* error) {
  xgr_fb_table callee;
  XGR_TRY(xgr_pte_table_at(method_list(walk, PTE_ExecutionPlan_operators), xgr_fb_i32(call, PTE_KernelCall_op_index),
                           "operator", &callee, error));
  const xgr_pte_operator_name name = xgr_pte_operator_text(callee);
  const xgr_fb_vector arguments = xgr_fb_vector_field(call, PTE_KernelCall_args, sizeof(int32_t));
  const xgr_operator* registered = xgr_pte_find_user_operator(walk->backends, name.text);
  return registered != NULL ? xgr_pte_append_user_call(&walk->slots, registered, arguments)
                            : xgr_aten_translate(&walk->slots, name.text, arguments);
}

static xgr_status decode_delegate_call(method_walk* walk, xgr_fb_table call, xgr_error* error) {
  const int32_t index = xgr_fb_i32(call, PTE_DelegateCall_delegate_index);
  const xgr_fb_vector arguments = xgr_fb_vector_field(call, PTE_DelegateCall_args, sizeof(int32_t));
  xgr_fb_table delegate;
  XGR_TRY(xgr_pte_table_at(method_list(walk, PTE_ExecutionPlan_delegates), index, "delegate", &delegate, error));
  XGR_TRY_IN(xgr_pte_append_delegate_call(&walk->slots, walk->backends, delegate, arguments), error,
             "delegate %" PRId32, index);
  return XGR_OK;
}

static xgr_status decode_move(method_walk* walk, xgr_fb_table move, xgr_error* error) {
  const int32_t from = xgr_fb_i32(move, PTE_MoveCall_move_from);
  const int32_t to = xgr_fb_i32(move, PTE_MoveCall_move_to);
  XGR_TRY(xgr_pte_check(walk->slots.file, error));
  return xgr_pte_slot_move(&walk->slots, from, to);
}

static xgr_status decode_instruction(void* context, xgr_fb_table instruction, xgr_error* error) {
  method_walk* walk = context;
  const uint8_t tag = xgr_fb_u8(instruction, PTE_Instruction_instr_args_type);
  const xgr_fb_table body = xgr_fb_table_field(instruction, PTE_Instruction_instr_args);
  XGR_TRY(xgr_pte_check(walk->slots.file, error));
  if (!body.present) {
    return xgr_fail(error, XGR_INVALID_MODEL, "it lacks its table");
  }
  switch (tag) {
    case PTE_InstructionArguments_KernelCall:
      return decode_kernel_call(walk, body, error);
    case PTE_InstructionArguments_DelegateCall:
      return decode_delegate_call(walk, body, error);
    case PTE_InstructionArguments_MoveCall:
      return decode_move(walk, body, error);
    case PTE_InstructionArguments_FreeCall:
      return XGR_OK; /* The memory plan frees each value after its last reader. */
    default:
      return xgr_fail(error, XGR_UNSUPPORTED, "it has the unknown tag %u", tag);
  }
}

static xgr_fb_vector arena_sizes(xgr_fb_table method) {
  return xgr_fb_vector_field(method, PTE_ExecutionPlan_non_const_buffer_sizes, sizeof(int64_t));
}

/* share_mutable_buffers gives every method that has arenas the shared one as its last, and with one size. So a method
 * is compared with the one before it. */
static bool arenas_rule_out_sharing(const xgr_pte_file* file, size_t method) {
  const xgr_fb_vector sizes = arena_sizes(xgr_fb_table_at(file->methods, method));
  if (sizes.count != XGR_PTE_SHARED_MEMORY_ID + 1) {
    return sizes.count > 1;
  }
  while (method-- > 0) {
    const xgr_fb_vector others = arena_sizes(xgr_fb_table_at(file->methods, method));
    if (others.count == sizes.count) {
      return xgr_fb_int_at(others, XGR_PTE_SHARED_MEMORY_ID) != xgr_fb_int_at(sizes, XGR_PTE_SHARED_MEMORY_ID);
    }
  }
  return false;
}

static xgr_status decode_body(method_walk* walk, xgr_error* error) {
  XGR_TRY(xgr_pte_append_inputs(&walk->slots, method_list(walk, PTE_ExecutionPlan_inputs),
                                xgr_fb_table_field(walk->method, PTE_ExecutionPlan_container_meta_type)));
  const xgr_fb_vector chains = method_list(walk, PTE_ExecutionPlan_chains);
  for (uint32_t i = 0; i < chains.count; i++) {
    const xgr_fb_vector instructions =
        xgr_fb_vector_field(xgr_fb_table_at(chains, i), PTE_Chain_instructions, XGR_FB_REFERENCE);
    XGR_TRY(xgr_pte_walk_chain(&walk->slots, instructions, decode_instruction, walk));
  }
  XGR_TRY(xgr_pte_append_outputs(&walk->slots, method_list(walk, PTE_ExecutionPlan_outputs)));
  return xgr_pte_check(walk->slots.file, error);
}

xgr_status xgr_pte_decode_method(const xgr_pte_file* file, size_t method, xgr_data_map* data,
                                 const xgr_pte_backends* backends, xgr_graph* graph, xgr_error* error) {
  method_walk walk = {.method = xgr_fb_table_at(file->methods, method), .backends = backends};
  graph->has_own_places = arenas_rule_out_sharing(file, method);
  xgr_status status =
      xgr_pte_slots_init(&walk.slots, file, data, graph, method_list(&walk, PTE_ExecutionPlan_values), error);
  if (status == XGR_OK) {
    status = decode_body(&walk, error);
  }
  xgr_pte_slots_free(&walk.slots);
  /* To an operator, a shape that does not fit is a wrong argument. Here the file supplied it. */
  return status == XGR_INVALID_ARGUMENT ? XGR_INVALID_MODEL : status;
}
