/* The values of one method while its instructions are walked: what each holds at the current instruction.
 *
 * The file's values are variables that alias each other through planned memory. Here they become data flow. A tensor
 * is an IR value in logical order. One that is written is known by its index alone, since the exporter reuses memory.
 * A planned one that is read without having been written is a view or a slice of the latest tensor that covers its
 * place, or if there is none, a state. */
#ifndef XGR_FLATBUFFER_PTE_SLOTS_H
#define XGR_FLATBUFFER_PTE_SLOTS_H

#include "flatbuffer/pte/slot_table.h"

/* The arena in which share_mutable_buffers puts the buffers of all methods, and nothing else. */
enum { XGR_PTE_SHARED_MEMORY_ID = 2 };

/* `values` is a vector of EValue. Free the slots even if this fails. */
xgr_status xgr_pte_slots_init(xgr_pte_slots* slots, const xgr_pte_file* file, xgr_data_map* data, xgr_graph* graph,
                              xgr_fb_vector values, xgr_error* error);
void xgr_pte_slots_free(xgr_pte_slots* slots);

/* Each of these checks `index`, and names it in a failure. */
xgr_status xgr_pte_slot_at(const xgr_pte_slots* slots, int64_t index, const xgr_pte_slot** out_slot);

/* Fails unless the slot is a tensor. */
xgr_status xgr_pte_slot_tensor(const xgr_pte_slots* slots, int64_t index, xgr_pte_tensor* out_tensor);

/* The contents of a tensor, a scalar or a string. Constants enter the graph at their first read. */
xgr_status xgr_pte_slot_read(xgr_pte_slots* slots, int64_t index, xgr_value_id* out_value);

/* Gives a tensor its contents, which must have its type and rank, and its sizes if it is static. */
xgr_status xgr_pte_slot_write(xgr_pte_slots* slots, int64_t index, xgr_value_id value);

/* Gives an int, a bool or a float new contents, of rank 0. */
xgr_status xgr_pte_slot_write_scalar(xgr_pte_slots* slots, int64_t index, xgr_value_id value);

/* Either of the two, by the kind of the slot. This one alone needs an `index` that has been checked. */
xgr_status xgr_pte_slot_receive(xgr_pte_slots* slots, int64_t index, xgr_value_id value);

/* Makes `to` hold what `from` does. */
xgr_status xgr_pte_slot_move(xgr_pte_slots* slots, int64_t from, int64_t to);

bool xgr_pte_slot_is_number(const xgr_pte_slot* slot);

/* Such as "a list of ints". */
const char* xgr_pte_kind_name(uint8_t kind);

#endif
