/* A method's inputs and outputs, as ports of its graph. Both lists hold value indices. */
#ifndef XGR_FLATBUFFER_METHOD_PORTS_H
#define XGR_FLATBUFFER_METHOD_PORTS_H

#include "flatbuffer/pte/slots.h"

/* Only tensors become ports. Any other input was fixed at export, and keeps its stored value.
 * `nesting` is a ContainerMetadata, which may be absent. */
xgr_status xgr_pte_append_inputs(xgr_pte_slots* slots, xgr_fb_vector inputs, xgr_fb_table nesting);

xgr_status xgr_pte_append_outputs(xgr_pte_slots* slots, xgr_fb_vector outputs);

#endif
