#include "flatbuffer/ptn/package.h"

#include "flatbuffer/ptn/json.h"

static xgr_status add_tensor(xgr_data_map* data, const xgr_json* header, size_t key, xgr_bytes contents,
                             xgr_error* error) {
  xgr_blob blob = {.file = contents};
  XGR_TRY(xgr_json_string(header, key, &data->readers, &blob.key, error));
  if (xgr_fb_string_is(blob.key, "__metadata__")) {
    return XGR_OK;
  }
  uint64_t ends[2];
  if (!xgr_json_naturals(header, xgr_json_member(header, key + 1, "data_offsets"), ends, 2) || ends[0] > ends[1] ||
      ends[1] > contents.size) {
    return xgr_fail(error, XGR_INVALID_MODEL, "the data_offsets of '%.*s' are not a range within its %zu bytes of data",
                    XGR_FB_TEXT(blob.key), contents.size);
  }
  blob.bytes = (xgr_bytes){contents.data + ends[0], (size_t)(ends[1] - ends[0])};
  return xgr_data_map_add(data, &blob, error);
}

static xgr_status add_tensors(xgr_data_map* data, xgr_bytes member, xgr_error* error) {
  const uint64_t size = xgr_bytes_uint(member, 0, sizeof size);
  XGR_TRY(xgr_container_check_range(member, sizeof size, size, "header", error));
  const size_t start = sizeof size + (size_t)size;
  xgr_json header;
  XGR_TRY(xgr_json_parse((xgr_bytes){member.data + sizeof size, (size_t)size}, &data->readers, &header, error));
  for (size_t key = 1; key < header.count; key = xgr_json_next(&header, key)) {
    XGR_TRY(add_tensor(data, &header, key, (xgr_bytes){member.data + start, member.size - start}, error));
  }
  return XGR_OK;
}

static xgr_status add_aliases(xgr_data_map* data, xgr_bytes member, xgr_error* error) {
  xgr_json aliases;
  XGR_TRY(xgr_json_parse(member, &data->readers, &aliases, error));
  for (size_t key = 1; key < aliases.count; key = xgr_json_next(&aliases, key)) {
    xgr_fb_string owner;
    const xgr_blob* owned = NULL;
    XGR_TRY(xgr_json_string(&aliases, key + 1, &data->readers, &owner, error));
    if (xgr_data_map_find(data, owner, &owned, NULL) != XGR_OK) {
      return xgr_fail(error, XGR_INVALID_MODEL, "it names '%.*s', which is not stored", XGR_FB_TEXT(owner));
    }
    xgr_blob alias = *owned;
    XGR_TRY(xgr_json_string(&aliases, key, &data->readers, &alias.key, error));
    XGR_TRY(xgr_data_map_add(data, &alias, error));
  }
  return XGR_OK;
}

static xgr_status add_member(xgr_bytes file, const char* name, xgr_status (*add)(xgr_data_map*, xgr_bytes, xgr_error*),
                             xgr_data_map* data, xgr_error* error) {
  xgr_bytes member;
  XGR_TRY(xgr_zip_find(file, name, data->readers.allocator, &member, error));
  XGR_TRY_IN(member.data != NULL ? add(data, member, error) : XGR_OK, error, "%s", name);
  return XGR_OK;
}

xgr_status xgr_ptn_open(xgr_bytes file, xgr_data_map* data, xgr_bytes* out_graph, xgr_error* error) {
  XGR_TRY(xgr_zip_find(file, "program.ptg", data->readers.allocator, out_graph, error));
  if (out_graph->data == NULL) {
    return xgr_fail(error, XGR_INVALID_MODEL,
                    "not a .pte or .ptn file: it looks like a zip archive, as torch.save and torch.export.save write; "
                    "export the model with ExecuTorch");
  }
  XGR_TRY(add_member(file, "program.safetensors", add_tensors, data, error));
  return add_member(file, "aliases.json", add_aliases, data, error);
}
