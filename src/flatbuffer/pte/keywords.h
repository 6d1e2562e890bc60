/* The names of a method's inputs. A file has them only where an input was passed by keyword or within a dict. */
#ifndef XGR_FLATBUFFER_PTE_KEYWORDS_H
#define XGR_FLATBUFFER_PTE_KEYWORDS_H

#include "flatbuffer/reader/reader.h"

/* `tree` says how Python nests the inputs. Each of the `count` gets its innermost key, which points into `tree`, or no
 * characters. Returns false if the tree has another form or another count, and the names then mean nothing. */
bool xgr_pte_read_keywords(xgr_fb_string tree, size_t count, xgr_fb_string* out_names);

#endif
