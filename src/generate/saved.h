/* A conversation as bytes. xgr_generator_save and xgr_generator_restore have the contracts. */
#ifndef XGR_GENERATE_SAVED_H
#define XGR_GENERATE_SAVED_H

#include "generate/decoder.h"

xgr_status xgr_conversation_save(xgr_decoder* decoder, uint8_t* buffer, size_t capacity, size_t* out_size,
                                 xgr_error* error);
xgr_status xgr_conversation_restore(xgr_decoder* decoder, const uint8_t* saved, size_t size, xgr_error* error);

#endif
