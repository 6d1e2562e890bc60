/* The field ids and enum members of .pte files, as PTE_Table_field. */
#ifndef XGR_FLATBUFFER_PTE_FIELDS_H
#define XGR_FLATBUFFER_PTE_FIELDS_H

enum {
#define XGR_FB_FIELD(table, field, id) PTE_##table##_##field = (id),
#define XGR_FB_MEMBER(type, member, number) PTE_##type##_##member = (number),
#include "flatbuffer/pte/fields.inc"
#undef XGR_FB_FIELD
#undef XGR_FB_MEMBER
};

#endif
