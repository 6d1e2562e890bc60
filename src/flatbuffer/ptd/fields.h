/* The field ids of .ptd files, as PTD_Table_field. */
#ifndef XGR_FLATBUFFER_PTD_FIELDS_H
#define XGR_FLATBUFFER_PTD_FIELDS_H

enum {
#define XGR_FB_FIELD(table, field, id) PTD_##table##_##field = (id),
#include "flatbuffer/ptd/fields.inc"
#undef XGR_FB_FIELD
};

#endif
