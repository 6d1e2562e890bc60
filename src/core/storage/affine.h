/* Affine groups of 2 to 8 bits. A row is its tables, each with an entry for every group, and then its levels as a
 * stream of bits that is padded to a whole byte. A table that is given in the storage's `outer` is left out. */
#ifndef XGR_CORE_STORAGE_AFFINE_H
#define XGR_CORE_STORAGE_AFFINE_H

#include "core/storage/storage.h"

/* `group` divides `columns`. `entries` has a type for each table, as in xgr_stretch_form. */
xgr_storage xgr_affine_storage(size_t columns, size_t group, uint32_t bits, float zero_point, const xgr_dtype* entries);

/* Where a table starts within a row. The levels follow as XGR_TABLE_COUNT. */
size_t xgr_affine_offset(const xgr_storage* storage, size_t columns, int table);

/* The smallest type of entry that holds all these numbers exactly. */
xgr_dtype xgr_smallest_entry_type(const float* entries, size_t count);

#endif
