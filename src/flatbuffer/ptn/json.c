#include "flatbuffer/ptn/json.h"

#include <stdlib.h>
#include <string.h>

#define JSMN_STATIC
#define JSMN_STRICT
#define JSMN_PARENT_LINKS
#include <jsmn.h>

static const jsmntok_t* token_at(const xgr_json* json, size_t token) {
  static const jsmntok_t none = {.type = JSMN_UNDEFINED};
  return token < json->count ? (const jsmntok_t*)json->tokens + token : &none;
}

static xgr_fb_string text_of(const xgr_json* json, size_t token) {
  const jsmntok_t* found = token_at(json, token);
  return (xgr_fb_string){(const char*)json->text.data + found->start, (size_t)(found->end - found->start)};
}

/* jsmn climbs through the parents at each closing bracket, so depth would cost time by its square. A colon makes a
 * parent too. */
static bool is_shallow(xgr_bytes text) {
  int depth = 0;
  bool is_in_string = false;
  bool follows_colon = false;
  for (size_t i = 0; i < text.size && depth <= XGR_JSON_MOST_DEPTH; i++) {
    const uint8_t c = text.data[i];
    i += is_in_string && c == '\\';
    is_in_string ^= c == '"';
    if (is_in_string) {
      continue;
    }
    if (c == ':' && follows_colon) {
      return false;
    }
    follows_colon = c == ':' || (follows_colon && c != ',' && c != '{');
    depth += (c == '{' || c == '[') - (c == '}' || c == ']');
  }
  return depth == 0;
}

static int tokenize(xgr_bytes text, jsmntok_t* tokens, int count) {
  jsmn_parser parser;
  jsmn_init(&parser);
  return jsmn_parse(&parser, (const char*)text.data, text.size, tokens, (unsigned)count);
}

xgr_status xgr_json_parse(xgr_bytes text, xgr_region* region, xgr_json* out_json, xgr_error* error) {
  if (text.size > XGR_JSON_MOST_BYTES) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "its JSON has %zu bytes, and the limit is %d", text.size,
                    XGR_JSON_MOST_BYTES);
  }
  const int count = is_shallow(text) ? tokenize(text, NULL, 0) : 0;
  jsmntok_t* tokens = count > 0 ? xgr_region_allocate(region, (size_t)count, sizeof *tokens) : NULL;
  if (count > 0 && tokens == NULL) {
    return xgr_out_of_memory(error);
  }
  if (count <= 0 || tokenize(text, tokens, count) != count || tokens[0].type != JSMN_OBJECT) {
    return xgr_fail(error, XGR_INVALID_MODEL, "it is damaged: it is not a JSON object of at most %d levels",
                    XGR_JSON_MOST_DEPTH);
  }
  *out_json = (xgr_json){text, tokens, (size_t)count};
  return XGR_OK;
}

size_t xgr_json_next(const xgr_json* json, size_t token) {
  size_t next = token + 1;
  while (next < json->count && token_at(json, next)->parent >= (int)token) {
    next++;
  }
  return next;
}

size_t xgr_json_member(const xgr_json* json, size_t object, const char* key) {
  const size_t end = token_at(json, object)->type == JSMN_OBJECT ? xgr_json_next(json, object) : 0;
  for (size_t token = object + 1; token < end; token = xgr_json_next(json, token)) {
    if (xgr_fb_string_is(text_of(json, token), key)) {
      return token + 1;
    }
  }
  return 0;
}

/* jsmn has checked the four digits. */
static uint32_t code_unit(const char* digits) {
  char text[5] = "";
  memcpy(text, digits, 4);
  return (uint32_t)strtoul(text, NULL, 16);
}

static size_t write_utf8(uint32_t code, char* out) {
  const size_t size = 1U + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  for (size_t i = size - 1; i > 0; i--, code >>= 6) {
    out[i] = (char)(0x80 | (code & 0x3F));
  }
  out[0] = (char)(size > 1 ? (0xF00U >> size | code) & 0xFF : code);
  return size;
}

/* Reads the character that the escape at `*at` stands for, and moves past it. */
static uint32_t read_escape(xgr_fb_string text, size_t* at) {
  static const char letters[] = "bfnrt";
  const char* escape = text.text + *at;
  if (escape[1] != 'u') {
    const char* letter = strchr(letters, escape[1]);
    *at += 2;
    return (uint8_t)(letter != NULL ? "\b\f\n\r\t"[letter - letters] : escape[1]);
  }
  const uint32_t high = code_unit(escape + 2);
  const bool is_pair = high >> 10 == 0x36 && *at + 12 <= text.size && memcmp(escape + 6, "\\u", 2) == 0;
  *at += is_pair ? 12 : 6;
  return is_pair ? 0x10000 + ((high & 0x3FF) << 10 | (code_unit(escape + 8) & 0x3FF)) : high;
}

xgr_status xgr_json_string(const xgr_json* json, size_t token, xgr_region* region, xgr_fb_string* out_string,
                           xgr_error* error) {
  if (token_at(json, token)->type != JSMN_STRING) {
    return xgr_fail(error, XGR_INVALID_MODEL, "it is damaged: its JSON lacks a string where one is needed");
  }
  const xgr_fb_string text = *out_string = text_of(json, token);
  if (memchr(text.text, '\\', text.size) == NULL) {
    return XGR_OK;
  }
  char* decoded = xgr_region_allocate(region, text.size, 1);
  if (decoded == NULL) {
    return xgr_out_of_memory(error);
  }
  size_t size = 0;
  for (size_t at = 0; at < text.size;) {
    if (text.text[at] == '\\') {
      size += write_utf8(read_escape(text, &at), decoded + size);
    } else {
      decoded[size++] = text.text[at++];
    }
  }
  *out_string = (xgr_fb_string){decoded, size};
  return XGR_OK;
}

static bool read_natural(xgr_fb_string digits, uint64_t* out_number) {
  enum { MOST_DIGITS = 18 };
  *out_number = 0;
  for (size_t i = 0; i < digits.size; i++) {
    if (digits.text[i] < '0' || digits.text[i] > '9' || i == MOST_DIGITS) {
      return false;
    }
    *out_number = *out_number * 10 + (uint64_t)(digits.text[i] - '0');
  }
  return true;
}

bool xgr_json_naturals(const xgr_json* json, size_t token, uint64_t* out_numbers, size_t count) {
  bool holds = token_at(json, token)->type == JSMN_ARRAY && (size_t)token_at(json, token)->size == count;
  for (size_t i = 0; holds && i < count; i++) {
    holds = token_at(json, token + 1 + i)->type == JSMN_PRIMITIVE &&
            read_natural(text_of(json, token + 1 + i), &out_numbers[i]);
  }
  return holds;
}
