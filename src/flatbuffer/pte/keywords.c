/* PyTorch writes the tree in one spelling, and nothing depends on the names, so no other is read:
 *
 *   [1, {"type": "builtins.dict", "context": "[\"a\", \"b\"]", "children_spec": [LEAF, LEAF]}] */
#include "flatbuffer/pte/keywords.h"

#include <ctype.h>
#include <string.h>

#include "core/limits.h"

typedef struct leaves {
  xgr_fb_string* names;
  size_t left;
} leaves;

static bool take(xgr_fb_string* rest, const char* text) {
  const size_t size = strlen(text);
  const bool is_next = size <= rest->size && memcmp(rest->text, text, size) == 0;
  if (is_next) {
    *rest = (xgr_fb_string){rest->text + size, rest->size - size};
  }
  return is_next;
}

/* Takes all up to `text`, and that too. */
static bool skip_past(xgr_fb_string* rest, const char* text) {
  for (; rest->size > 0; *rest = (xgr_fb_string){rest->text + 1, rest->size - 1}) {
    if (take(rest, text)) {
      return true;
    }
  }
  return false;
}

/* From a key that is no plain word on, all have no characters. */
static xgr_fb_string next_key(xgr_fb_string* keys) {
  xgr_fb_string key = {"", 0};
  if (take(keys, "\\\"")) {
    key.text = keys->text;
    while (key.size < keys->size && (isalnum((unsigned char)key.text[key.size]) || key.text[key.size] == '_')) {
      key.size++;
    }
    *keys = (xgr_fb_string){key.text + key.size, keys->size - key.size};
  }
  if (!take(keys, "\\\", ") && !take(keys, "\\\"]")) {
    key.size = keys->size = 0;
  }
  return key;
}

static bool read_node(xgr_fb_string* rest, xgr_fb_string name, uint32_t depth, leaves* found) {
  if (take(rest, "{\"type\": null, \"context\": null, \"children_spec\": []}")) {
    if (found->left == 0) {
      return false;
    }
    *found->names++ = name;
    found->left--;
    return true;
  }
  if (depth == XGR_MAX_NESTING || !take(rest, "{\"type\": ") || !skip_past(rest, "\"context\": ")) {
    return false;
  }
  xgr_fb_string keys = *rest;
  const bool has_keys = take(&keys, "\"[");
  bool ok = skip_past(rest, "\"children_spec\": [");
  while (ok && !take(rest, "]}")) {
    ok = read_node(rest, has_keys ? next_key(&keys) : name, depth + 1, found);
    (void)take(rest, ", ");
  }
  return ok;
}

bool xgr_pte_read_keywords(xgr_fb_string tree, size_t count, xgr_fb_string* out_names) {
  leaves found = {out_names, count};
  return take(&tree, "[1, ") && read_node(&tree, (xgr_fb_string){"", 0}, 0, &found) && found.left == 0;
}
