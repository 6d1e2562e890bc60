/* Walks a chain of instructions, and turns the exporter's jumps for cond, map and scan into `if` and `loop` nodes:
 *
 *   cond         jump unless c to E;  first body;  jump always to X;  E: second body;  X:
 *   map, scan    L: body;  jump unless done to L
 *
 * Any other jump is refused. */
#ifndef XGR_FLATBUFFER_METHOD_CONTROL_H
#define XGR_FLATBUFFER_METHOD_CONTROL_H

#include "flatbuffer/pte/slots.h"

/* Decodes one instruction that is not a jump. */
typedef xgr_status xgr_pte_instruction_decoder(void* context, xgr_fb_table instruction, xgr_error* error);

xgr_status xgr_pte_walk_chain(xgr_pte_slots* slots, xgr_fb_vector instructions, xgr_pte_instruction_decoder* decode,
                              void* context);

#endif
