/* The field ids and enum members of the NPTG graph, as NPTG_Table_field. */
#ifndef XGR_FLATBUFFER_NATIVE_FIELDS_H
#define XGR_FLATBUFFER_NATIVE_FIELDS_H

enum {
#define XGR_FB_FIELD(table, field, id) NPTG_##table##_##field = (id),
#define XGR_FB_MEMBER(type, member, number) NPTG_##type##_##member = (number),
#include "flatbuffer/native/fields.inc"
#undef XGR_FB_FIELD
#undef XGR_FB_MEMBER
};

#endif
