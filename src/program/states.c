#include "program/states.h"

#include <string.h>

#include "core/numbers.h"

/* Saved state, version 1, is this header and then each buffer's bytes. */
typedef struct saved_header {
  char magic[8];
  uint64_t version;
  xgr_digest layout;
} saved_header;

static saved_header header_of(const xgr_states* states) { return (saved_header){"XGRSTAT", 1, states->layout}; }

static void write_initial_contents(const xgr_state_buffer* buffer) {
  if (buffer->initial.size > 0) {
    memcpy(buffer->block.data, buffer->initial.data, buffer->block.size);
  }
}

static xgr_digest key_of(const xgr_state* state, size_t size, int64_t owner) {
  xgr_digest key = state->key;
  xgr_digest_add_int(&key, (int64_t)size);
  xgr_digest_add_int(&key, owner);
  return key;
}

static xgr_status find_or_add(xgr_states* states, xgr_table* index, xgr_digest key, size_t size, xgr_bytes initial,
                              const xgr_block** out_block, xgr_error* error) {
  size_t at = states->count;
  if (!xgr_table_find(index, key, &at)) {
    if (!xgr_table_put(index, key, at) ||
        !xgr_block_allocate_zeroed(states->region.allocator, &states->buffers[at].block, size)) {
      return xgr_fail(error, XGR_OUT_OF_MEMORY, "out of memory for %zu bytes of state", size);
    }
    states->count++;
    states->size += size;
  }
  xgr_state_buffer* buffer = &states->buffers[at];
  if (buffer->initial.size == 0) {
    buffer->initial = initial;
    write_initial_contents(buffer);
  }
  *out_block = &buffer->block;
  return XGR_OK;
}

static xgr_status add_method(xgr_states* states, xgr_table* index, const xgr_method* method, size_t position,
                             bool has_common_places, xgr_error* error) {
  const xgr_graph* graph = method->plan->graph;
  const xgr_block** blocks = states->of_methods[position] =
      xgr_region_allocate(&states->region, graph->states.count, sizeof(xgr_block*));
  if (blocks == NULL) {
    return xgr_out_of_memory(error);
  }
  for (size_t i = 0; i < graph->states.count; i++) {
    const xgr_state* state = &graph->states.items[i];
    const size_t size = xgr_array_size(xgr_graph_array(graph, state->value));
    const int64_t if_common = state->sharing != XGR_NOT_SHARED && method->settings.share_state ? -1 : (int64_t)position;
    const int64_t owner = has_common_places || state->sharing == XGR_SHARED_BY_NAME ? if_common : (int64_t)position;
    const size_t count = states->count;
    XGR_TRY(find_or_add(states, index, key_of(state, size, owner), size, state->initial, &blocks[i], error));
    if (states->count > count) {
      const xgr_digest saved_key = key_of(state, size, if_common); /* Saved state has always had this one. */
      xgr_digest_add(&states->layout, &saved_key, sizeof saved_key);
    }
  }
  return XGR_OK;
}

xgr_status xgr_states_init(xgr_states* states, const xgr_program* program, xgr_error* error) {
  size_t most = 0;
  bool has_common_places = true;
  for (size_t i = 0; i < program->method_count; i++) {
    most += program->methods[i].plan->graph->states.count;
    has_common_places = has_common_places && !program->methods[i].plan->graph->has_own_places;
  }
  *states = (xgr_states){.region.allocator = program->allocator};
  states->buffers = xgr_region_allocate(&states->region, most, sizeof *states->buffers);
  states->of_methods = xgr_region_allocate(&states->region, program->method_count, sizeof *states->of_methods);
  xgr_status status = states->buffers != NULL && states->of_methods != NULL ? XGR_OK : xgr_out_of_memory(error);
  xgr_table index = {.allocator = program->allocator};
  for (size_t i = 0; status == XGR_OK && i < program->method_count; i++) {
    status = add_method(states, &index, &program->methods[i], i, has_common_places, error);
  }
  xgr_table_free(&index);
  return status;
}

void xgr_states_free(xgr_states* states) {
  for (size_t i = 0; i < states->count; i++) {
    xgr_block_free(states->region.allocator, &states->buffers[i].block);
  }
  xgr_region_free(&states->region);
}

/* Writes only the pieces that differ, so that the pages of a cache that were never used still cost no memory. */
static void overwrite(uint8_t* data, const uint8_t* contents, size_t size) {
  static const uint8_t zeros[1024];
  for (size_t done = 0; done < size; done += sizeof zeros) {
    const uint8_t* piece = contents != NULL ? contents + done : zeros;
    if (memcmp(data + done, piece, xgr_min_size(size - done, sizeof zeros)) != 0) {
      memcpy(data + done, piece, xgr_min_size(size - done, sizeof zeros));
    }
  }
}

void xgr_states_reset(xgr_states* states) {
  for (size_t i = 0; i < states->count; i++) {
    const xgr_state_buffer* buffer = &states->buffers[i];
    overwrite(buffer->block.data, buffer->initial.size > 0 ? buffer->initial.data : NULL, buffer->block.size);
  }
}

size_t xgr_states_saved_size(const xgr_states* states) { return sizeof(saved_header) + states->size; }

xgr_status xgr_states_save(const xgr_states* states, void* buffer, size_t size, xgr_error* error) {
  if (buffer == NULL || size < xgr_states_saved_size(states)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the state needs %zu bytes, but the buffer has %zu",
                    xgr_states_saved_size(states), buffer != NULL ? size : 0);
  }
  const saved_header header = header_of(states);
  uint8_t* next = (uint8_t*)memcpy(buffer, &header, sizeof header) + sizeof header;
  for (size_t i = 0; i < states->count; i++) {
    memcpy(next, states->buffers[i].block.data, states->buffers[i].block.size);
    next += states->buffers[i].block.size;
  }
  return XGR_OK;
}

xgr_status xgr_states_restore(xgr_states* states, const void* saved, size_t size, xgr_error* error) {
  const saved_header header = header_of(states);
  if (saved == NULL || size < xgr_states_saved_size(states) || memcmp(saved, &header, sizeof header) != 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "these %zu bytes are not this program's saved state, which has %zu",
                    size, xgr_states_saved_size(states));
  }
  const uint8_t* next = (const uint8_t*)saved + sizeof header;
  for (size_t i = 0; i < states->count; i++) {
    overwrite(states->buffers[i].block.data, next, states->buffers[i].block.size);
    next += states->buffers[i].block.size;
  }
  return XGR_OK;
}
