/* Packed weights, each held once under a key that names what it was packed from and how. Thread-safe. */
#ifndef XGR_MEMORY_WEIGHT_STORE_H
#define XGR_MEMORY_WEIGHT_STORE_H

#include "core/array.h"
#include "core/region.h"

typedef struct xgr_weight_store xgr_weight_store;

/* A store that is `shared` outlives the sources of some of its weights, so its keys must stand for contents. One that
 * is not may go by addresses, which spares reading the bytes. */
xgr_status xgr_weight_store_create(xgr_allocator allocator, bool shared, xgr_weight_store** out_store,
                                   xgr_error* error);

/* Accepts NULL. The store lives on while a region holds one of its weights. */
void xgr_weight_store_release(xgr_weight_store* store);

/* Adds all that defines a constant (type, shape, scales and bytes) to `key`. Of any other array it adds the type. */
void xgr_weight_store_describe(const xgr_weight_store* store, const xgr_array* array, xgr_digest* key);

/* Sets `*out_data` to the weights under `key`, or to NULL if there are none. They stay until `holder` is freed. */
xgr_status xgr_weight_store_find(xgr_weight_store* store, xgr_digest key, xgr_region* holder, const void** out_data,
                                 xgr_error* error);

/* The allocator for blocks that are to be inserted. */
xgr_allocator xgr_weight_store_allocator(xgr_weight_store* store);

/* Takes `block` over, even on failure, and then behaves as xgr_weight_store_find. The first under a key stays. */
xgr_status xgr_weight_store_insert(xgr_weight_store* store, xgr_digest key, xgr_block* block, xgr_region* holder,
                                   const void** out_data, xgr_error* error);

/* For the end of a load: gives back the memory that was taken ahead for more weights. Accepts NULL. */
void xgr_weight_store_trim(xgr_weight_store* store);

/* The bytes of all the weights that it holds. */
size_t xgr_weight_store_size(xgr_weight_store* store);

/* Backs a new, shared store with a packed-weights file. One that is missing, damaged or of another `build` adds
 * nothing. Weights are checked when they are asked for, and read into memory unless the store `trusts_file`. */
xgr_status xgr_weight_store_attach(xgr_weight_store* store, const char* path, xgr_digest build, bool trusts_file,
                                   xgr_error* error);

/* If it has a file and has packed anything that the file lacks, writes the file anew with the weights that have been
 * asked for. So the file does not grow on reloads, and sheds the weights of a model that has changed. */
xgr_status xgr_weight_store_save(xgr_weight_store* store, xgr_error* error);

#endif
