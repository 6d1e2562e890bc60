/* GGUF's K-quants. A row is whole blocks of XGR_STRETCH numbers, each with a scale for its groups' small scales. */
#ifndef XGR_CORE_STORAGE_GGUF_H
#define XGR_CORE_STORAGE_GGUF_H

#include "core/storage/storage.h"

#define XGR_GGUF_CODECS "gguf:q4_k, gguf:q5_k and gguf:q6_k"

/* NULL unless the name is one of those. */
const xgr_storage* xgr_gguf_storage(const char* name, size_t length);

#endif
