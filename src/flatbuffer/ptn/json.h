/* A JSON object, as jsmn's flat list of tokens: each is followed by those within it, and a key by its value. */
#ifndef XGR_FLATBUFFER_PTN_JSON_H
#define XGR_FLATBUFFER_PTN_JSON_H

#include "core/region.h"
#include "flatbuffer/reader/reader.h"

enum { XGR_JSON_MOST_BYTES = 1 << 24, XGR_JSON_MOST_DEPTH = 8 };

typedef struct xgr_json {
  xgr_bytes text;
  const void* tokens;
  size_t count;
} xgr_json;

/* Token 0 is the object. The tokens lie in `region`. */
xgr_status xgr_json_parse(xgr_bytes text, xgr_region* region, xgr_json* out_json, xgr_error* error);

/* The token that follows this one and all within it. So it leads from one key of an object to the next. */
size_t xgr_json_next(const xgr_json* json, size_t token);

/* The value of the object's member, or 0 if there is none. */
size_t xgr_json_member(const xgr_json* json, size_t object, const char* key);

/* Fails unless the token is a string. One with escapes is decoded into `region`. */
xgr_status xgr_json_string(const xgr_json* json, size_t token, xgr_region* region, xgr_fb_string* out_string,
                           xgr_error* error);

/* Whether the token is a list of just `count` integers, none of them negative. */
bool xgr_json_naturals(const xgr_json* json, size_t token, uint64_t* out_numbers, size_t count);

#endif
