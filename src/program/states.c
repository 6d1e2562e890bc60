#include "program/states.h"

#include <inttypes.h>
#include <string.h>

#include "core/numbers.h"
#include "kernels/arrays/checksum.h"
#include "program/files.h"

/* Saved state, version 2, is this header, each buffer's bytes, and the checksum of all that, as a u64.
 * Version 1 has no `model` and no checksum. */
typedef struct saved_header {
  char magic[8];
  uint64_t version;
  xgr_digest layout;
  xgr_digest model; /* None if there are no buffers. */
} saved_header;

enum { VERSION = 2, VERSION_1_HEADER_SIZE = offsetof(saved_header, model) };

static saved_header header_of(const xgr_states* states, uint64_t version) {
  if (version > 1 && states->count > 0 && xgr_digest_is_none(*states->model)) {
    *states->model = xgr_program_digest(states->program);
  }
  return (saved_header){"XGRSTAT", version, states->layout, *states->model};
}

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
  if (buffer->block.size != size) {
    return xgr_fail(error, XGR_UNSUPPORTED,
                    "float16_cache cannot be used: methods share a buffer that only some use as a cache");
  }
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
    XGR_TRY(find_or_add(states, index, key_of(state, state->is_halved ? 2 * size : size, owner), size, state->initial,
                        &blocks[i], error));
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
  *states = (xgr_states){.region.allocator = program->allocator, .program = program};
  states->model = xgr_region_allocate(&states->region, 1, sizeof *states->model);
  states->buffers = xgr_region_allocate(&states->region, most, sizeof *states->buffers);
  states->of_methods = xgr_region_allocate(&states->region, program->method_count, sizeof *states->of_methods);
  xgr_status status = states->model != NULL && states->buffers != NULL && states->of_methods != NULL
                          ? XGR_OK
                          : xgr_out_of_memory(error);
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

size_t xgr_states_saved_size(const xgr_states* states) {
  return sizeof(saved_header) + states->size + sizeof(uint64_t);
}

xgr_status xgr_states_save(const xgr_states* states, void* buffer, size_t size, xgr_error* error) {
  if (buffer == NULL || size < xgr_states_saved_size(states)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the state needs %zu bytes, but the buffer has %zu",
                    xgr_states_saved_size(states), buffer != NULL ? size : 0);
  }
  const saved_header header = header_of(states, VERSION);
  uint8_t* next = (uint8_t*)memcpy(buffer, &header, sizeof header) + sizeof header;
  for (size_t i = 0; i < states->count; i++) {
    memcpy(next, states->buffers[i].block.data, states->buffers[i].block.size);
    next += states->buffers[i].block.size;
  }
  const uint64_t checksum = xgr_checksum(buffer, (size_t)(next - (uint8_t*)buffer));
  memcpy(next, &checksum, sizeof checksum);
  return XGR_OK;
}

static xgr_status check_contents(const uint8_t* saved, size_t size, const saved_header* expected, xgr_error* error) {
  const uint64_t checksum = xgr_checksum(saved, size - sizeof checksum);
  if (memcmp(saved + size - sizeof checksum, &checksum, sizeof checksum) != 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the saved state is damaged: its checksum does not match");
  }
  if (memcmp(saved, expected, sizeof *expected) != 0) {
    return xgr_fail(
        error, XGR_INVALID_ARGUMENT,
        "the state was saved from another model: its buffers are the same, but its .pte or .ptd files are not");
  }
  return XGR_OK;
}

/* Gives the size of its header. */
static xgr_status check_saved(const xgr_states* states, const uint8_t* saved, size_t size, size_t* out_size,
                              xgr_error* error) {
  saved_header given = {0};
  if (saved != NULL && size >= VERSION_1_HEADER_SIZE) {
    memcpy(&given, saved, VERSION_1_HEADER_SIZE);
  }
  const saved_header expected = header_of(states, given.version == 1 ? 1 : VERSION);
  if (memcmp(given.magic, expected.magic, sizeof given.magic) == 0 && given.version > VERSION) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the saved state has version %" PRIu64 ", and xgr reads up to %d",
                    given.version, VERSION);
  }
  *out_size = given.version == 1 ? VERSION_1_HEADER_SIZE : sizeof given;
  const size_t whole = given.version == 1 ? *out_size + states->size : xgr_states_saved_size(states);
  if (saved == NULL || size < whole || memcmp(&given, &expected, VERSION_1_HEADER_SIZE) != 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "these %zu bytes are not this program's saved state, which has %zu",
                    size, whole);
  }
  return given.version == 1 ? XGR_OK : check_contents(saved, whole, &expected, error);
}

xgr_status xgr_states_restore(xgr_states* states, const void* saved, size_t size, xgr_error* error) {
  size_t header_size = 0;
  XGR_TRY(check_saved(states, saved, size, &header_size, error));
  const uint8_t* next = (const uint8_t*)saved + header_size;
  for (size_t i = 0; i < states->count; i++) {
    overwrite(states->buffers[i].block.data, next, states->buffers[i].block.size);
    next += states->buffers[i].block.size;
  }
  return XGR_OK;
}
