#include "program/states.h"

#include <string.h>

#include "core/numbers.h"

static void write_initial_contents(const xgr_state_buffer* buffer) {
  if (buffer->initial.size > 0) {
    memcpy(buffer->block.data, buffer->initial.data, buffer->block.size);
  }
}

static xgr_digest key_of(const xgr_state* state, size_t size, int64_t owner) {
  xgr_digest key = state->key;
  xgr_digest_add_int(&key, state->sharing != XGR_SHARED_AS_CACHE ? (int64_t)size : 0);
  xgr_digest_add_int(&key, owner);
  return key;
}

static xgr_status check_agreement(const xgr_array* first, const xgr_array* array, const xgr_state* state,
                                  xgr_error* error) {
  if (state->sharing == XGR_SHARED_AS_CACHE &&
      (first->dtype != array->dtype || !xgr_shapes_equal(&first->shape, &array->shape))) {
    return xgr_fail(error, XGR_UNSUPPORTED, "methods with one cache_key have caches of %s%s and of %s%s",
                    xgr_dtype_name(first->dtype), xgr_shape_text(&first->shape).text, xgr_dtype_name(array->dtype),
                    xgr_shape_text(&array->shape).text);
  }
  return xgr_array_size(first) == xgr_array_size(array)
             ? XGR_OK
             : xgr_fail(error, XGR_UNSUPPORTED,
                        "float16_cache cannot be used: methods share a buffer that only some use as a cache");
}

static xgr_status find_or_add(xgr_states* states, xgr_table* index, xgr_digest key, const xgr_state* state,
                              const xgr_array* array, const xgr_block** out_block, xgr_error* error) {
  const size_t size = xgr_array_size(array);
  size_t at = states->count;
  if (!xgr_table_find(index, key, &at)) {
    if (!xgr_table_put(index, key, at) ||
        !xgr_block_allocate_zeroed(states->region.allocator, &states->buffers[at].block, size)) {
      return xgr_fail(error, XGR_OUT_OF_MEMORY, "out of memory for %zu bytes of state", size);
    }
    states->buffers[states->count++].declared = array;
    states->size += size;
  }
  xgr_state_buffer* buffer = &states->buffers[at];
  XGR_TRY(check_agreement(buffer->declared, array, state, error));
  if (buffer->initial.size == 0) {
    buffer->initial = state->initial;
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
    const xgr_array* array = xgr_graph_array(graph, state->value);
    const size_t size = xgr_array_size(array);
    const int64_t if_common = state->sharing != XGR_NOT_SHARED && method->settings.share_state ? -1 : (int64_t)position;
    const int64_t owner = has_common_places || state->sharing != XGR_SHARED_BY_PLACE ? if_common : (int64_t)position;
    const size_t count = states->count;
    XGR_TRY(find_or_add(states, index, key_of(state, state->is_halved ? 2 * size : size, owner), state, array,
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

void xgr_state_buffer_write(const xgr_state_buffer* buffer, size_t offset, const uint8_t* contents, size_t size) {
  static const uint8_t zeros[1024];
  uint8_t* data = buffer->block.data + offset;
  if (contents == NULL && buffer->initial.size > 0) {
    contents = buffer->initial.data + offset;
  }
  for (size_t done = 0; done < size; done += sizeof zeros) {
    const uint8_t* piece = contents != NULL ? contents + done : zeros;
    if (memcmp(data + done, piece, xgr_min_size(size - done, sizeof zeros)) != 0) {
      memcpy(data + done, piece, xgr_min_size(size - done, sizeof zeros));
    }
  }
}

void xgr_states_reset(xgr_states* states) {
  for (size_t i = 0; i < states->count; i++) {
    xgr_state_buffer_write(&states->buffers[i], 0, NULL, states->buffers[i].block.size);
  }
}
