/* An instance: one thread pool and one workspace, and an executor for each method of its program. */
#include "core/numbers.h"
#include "core/os/cores.h"
#include "executor/executor.h"
#include "program/saved_state.h"

struct xgr_instance {
  xgr_program* program;
  pthreadpool_t pool;
  xgr_workspace* workspace;
  xgr_states states;
  xgr_executor** executors;  /* In the order of the program's methods. */
  xgr_executor* last_writer; /* Of the state. NULL: the caller. */
  atomic_bool state_is_partial;
};

static xgr_status populate(xgr_instance* instance, const xgr_instance_options* options, xgr_error* error) {
  const xgr_program* program = instance->program;
  instance->executors = xgr_allocate(program->allocator, program->method_count, sizeof *instance->executors);
  if (instance->executors == NULL) {
    return xgr_out_of_memory(error);
  }
  const size_t wanted = options->thread_count;
  const bool fits_cores = wanted > 1 && wanted <= XGR_MAX_THREADS && options->host_threads.run == NULL;
  XGR_TRY(xgr_pool_create_on(options->host_threads, fits_cores ? xgr_min_size(wanted, xgr_system_core_count()) : wanted,
                             &instance->pool, error));
  XGR_TRY(xgr_workspace_create(program->allocator, &instance->workspace, error));
  xgr_arena* arena = xgr_workspace_arena(instance->workspace);
  arena->limit = options->arena_limit;
  if (options->arena != NULL || options->arena_capacity > 0) {
    XGR_TRY(xgr_arena_borrow(arena, options->arena, options->arena_capacity, error));
  }
  XGR_TRY(xgr_states_init(&instance->states, program, error));
  for (size_t i = 0; i < program->method_count; i++) {
    const xgr_method* method = &program->methods[i];
    const xgr_executor_options shared = {instance->workspace, instance->pool, instance->states.of_methods[i]};
    XGR_TRY_IN(xgr_executor_create(method->plan, &shared, &instance->executors[i], error), error, "method %s",
               method->name);
  }
  xgr_pool_rest(instance->pool);
  return XGR_OK;
}

xgr_status xgr_instance_create(const xgr_program* program, const xgr_instance_options* options,
                               xgr_instance** out_instance, xgr_error* error) {
  XGR_REQUIRE_POINTER(out_instance, error);
  *out_instance = NULL;
  XGR_REQUIRE_POINTER(program, error);
  xgr_instance_options ours;
  XGR_TRY(xgr_read_sized(options, &ours, sizeof ours, "xgr_instance_options", error));
  xgr_instance* instance = xgr_allocate(program->allocator, 1, sizeof *instance);
  if (instance == NULL) {
    return xgr_out_of_memory(error);
  }
  instance->program = xgr_program_retain(program);
  atomic_init(&instance->state_is_partial, false);
  const xgr_status status = populate(instance, &ours, error);
  if (status != XGR_OK) {
    xgr_instance_destroy(instance);
    return status;
  }
  *out_instance = instance;
  return XGR_OK;
}

void xgr_instance_destroy(xgr_instance* instance) {
  if (instance == NULL) {
    return;
  }
  xgr_program* program = instance->program;
  for (size_t i = 0; instance->executors != NULL && i < program->method_count; i++) {
    xgr_executor_destroy(instance->executors[i]);
  }
  xgr_free(program->allocator, instance->executors);
  xgr_states_free(&instance->states);
  xgr_workspace_destroy(instance->workspace);
  xgr_pool_destroy(instance->pool);
  xgr_free(program->allocator, instance);
  xgr_program_destroy(program);
}

/* Takes the instance for one call. Unless it fails, `give_back` must follow. */
static xgr_status take(const xgr_instance* instance, xgr_error* error) {
  XGR_REQUIRE_POINTER(instance, error);
  if (!xgr_workspace_take(instance->workspace)) {
    return xgr_fail(error, XGR_BUSY, "the instance is serving another call; give each thread an instance of its own");
  }
  return XGR_OK;
}

static xgr_status give_back(const xgr_instance* instance, xgr_status status) {
  xgr_workspace_give_back(instance->workspace);
  return status;
}

/* The same for a call of one method, with `leave`. */
static xgr_status enter(const xgr_instance* instance, const xgr_method* method, xgr_executor** out_executor,
                        xgr_error* error) {
  XGR_REQUIRE_POINTER(instance, error);
  XGR_REQUIRE_POINTER(method, error);
  if (method->program != instance->program) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "method %.200s belongs to another program than the instance does",
                    method->name);
  }
  XGR_TRY(take(instance, error));
  *out_executor = instance->executors[method - instance->program->methods];
  return XGR_OK;
}

static xgr_status leave(const xgr_instance* instance, const xgr_method* method, xgr_status status, xgr_error* error) {
  if (status != XGR_OK) {
    xgr_error_prefix(error, "method %s", method->name);
  }
  return give_back(instance, status);
}

static xgr_status hand_state_to(xgr_instance* instance, xgr_executor* executor, xgr_error* error) {
  if (instance->last_writer != executor) {
    XGR_TRY(instance->last_writer != NULL ? xgr_executor_recall_states(instance->last_writer, true, error) : XGR_OK);
    xgr_executor_distrust_states(executor, true);
    instance->last_writer = executor;
  }
  return XGR_OK;
}

xgr_status xgr_instance_run_into(xgr_instance* instance, const xgr_method* method, const xgr_tensor* inputs,
                                 size_t input_count, const xgr_buffer* outputs, size_t output_count, xgr_error* error) {
  if (output_count > 0) {
    XGR_REQUIRE_POINTER(outputs, error);
  }
  xgr_executor* executor = NULL;
  XGR_TRY(enter(instance, method, &executor, error));
  xgr_status status = method->plan->graph->states.count > 0 ? hand_state_to(instance, executor, error) : XGR_OK;
  if (status != XGR_OK) {
    return leave(instance, method, status, error);
  }
  status = xgr_executor_run(executor, inputs, input_count, outputs, output_count, error);
  xgr_pool_rest(instance->pool);
  if (status != XGR_OK && xgr_executor_has_changed_state(executor)) {
    instance->state_is_partial = true;
  }
  return leave(instance, method, status, error);
}

xgr_status xgr_instance_run(xgr_instance* instance, const xgr_method* method, const xgr_tensor* inputs,
                            size_t input_count, xgr_error* error) {
  return xgr_instance_run_into(instance, method, inputs, input_count, NULL, 0, error);
}

void xgr_instance_cancel(xgr_instance* instance) {
  if (instance != NULL) {
    xgr_workspace_cancel(instance->workspace);
  }
}

xgr_status xgr_instance_cancel_when(xgr_instance* instance, bool (*condition)(void* context), void* context,
                                    xgr_error* error) {
  XGR_TRY(take(instance, error));
  xgr_workspace_cancel_when(instance->workspace, condition, context);
  return give_back(instance, XGR_OK);
}

xgr_status xgr_instance_output(const xgr_instance* instance, const xgr_method* method, size_t index,
                               xgr_tensor* out_tensor, xgr_error* error) {
  XGR_REQUIRE_POINTER(out_tensor, error);
  xgr_executor* executor = NULL;
  XGR_TRY(enter(instance, method, &executor, error));
  return leave(instance, method, xgr_executor_output(executor, index, out_tensor, error), error);
}

static xgr_status hold(xgr_instance* instance, const xgr_method* method, size_t index, const xgr_tensor* input,
                       xgr_error* error) {
  xgr_executor* executor = NULL;
  XGR_TRY(enter(instance, method, &executor, error));
  return leave(instance, method, xgr_executor_hold(executor, index, input, error), error);
}

xgr_status xgr_instance_hold_input(xgr_instance* instance, const xgr_method* method, size_t index,
                                   const xgr_tensor* input, xgr_error* error) {
  XGR_REQUIRE_POINTER(input, error);
  return hold(instance, method, index, input, error);
}

xgr_status xgr_instance_release_input(xgr_instance* instance, const xgr_method* method, size_t index,
                                      xgr_error* error) {
  return hold(instance, method, index, NULL, error);
}

/* A load has a part of the file resident, and the whole of the huge page that it is packing into. */
enum { LOADING_SLACK = 3 << 20 };

static size_t loading_size(const xgr_program* program, const xgr_memory_info* memory) {
  size_t passing = 0;
  for (size_t i = 0; i < program->method_count; i++) {
    passing = xgr_max_size(passing, program->methods[i].plan->graph->passing_size);
  }
  return memory->packed_weights_size + memory->constant_size + memory->bookkeeping_size +
         xgr_max_size(passing, xgr_min_size(memory->packed_weights_size, LOADING_SLACK));
}

static xgr_status describe_memory(const xgr_instance* instance, const xgr_executor* executor, xgr_memory_info* info,
                                  xgr_error* error) {
  xgr_memory_info ours = xgr_executor_memory(executor);
  ours.state_size = instance->states.size;
  ours.packed_weights_size = xgr_weight_store_size(instance->program->weights->weights);
  ours.total_size = ours.arena_size + ours.buffer_size + ours.state_size + ours.packed_weights_size +
                    ours.constant_size + ours.bookkeeping_size;
  ours.peak_size = xgr_max_size(ours.total_size, loading_size(instance->program, &ours));
  return xgr_write_sized(info, &ours, sizeof ours, "xgr_memory_info", error);
}

xgr_status xgr_instance_measure(xgr_instance* instance, const xgr_method* method, const xgr_tensor* inputs,
                                size_t input_count, xgr_memory_info* info, xgr_error* error) {
  XGR_REQUIRE_POINTER(info, error);
  xgr_executor* executor = NULL;
  XGR_TRY(enter(instance, method, &executor, error));
  xgr_status status = xgr_executor_measure(executor, inputs, input_count, error);
  xgr_pool_rest(instance->pool);
  if (status == XGR_OK) {
    status = describe_memory(instance, executor, info, error);
  }
  return leave(instance, method, status, error);
}

xgr_status xgr_instance_prepare(xgr_instance* instance, const xgr_method* method, const xgr_tensor* inputs,
                                size_t input_count, xgr_error* error) {
  xgr_memory_info info = {.struct_size = sizeof info};
  XGR_TRY(xgr_instance_measure(instance, method, inputs, input_count, &info, error));
  XGR_TRY(take(instance, error));
  return leave(instance, method, xgr_arena_reserve(xgr_workspace_arena(instance->workspace), info.arena_size, error),
               error);
}

xgr_status xgr_instance_trim(xgr_instance* instance, xgr_error* error) {
  XGR_TRY(take(instance, error));
  const xgr_status status = xgr_workspace_trim(instance->workspace, error);
  for (size_t i = 0; i < instance->program->method_count; i++) {
    xgr_executor_trim(instance->executors[i]);
  }
  return give_back(instance, status);
}

xgr_status xgr_instance_memory(const xgr_instance* instance, const xgr_method* method, xgr_memory_info* info,
                               xgr_error* error) {
  xgr_executor* executor = NULL;
  XGR_TRY(enter(instance, method, &executor, error));
  return leave(instance, method, describe_memory(instance, executor, info, error), error);
}

xgr_status xgr_instance_observe(xgr_instance* instance, const xgr_observation* observation, xgr_error* error) {
  xgr_observation ours;
  XGR_TRY(xgr_read_sized(observation, &ours, sizeof ours, "xgr_observation", error));
  XGR_TRY(take(instance, error));
  for (size_t i = 0; i < instance->program->method_count; i++) {
    xgr_executor_observe(instance->executors[i], &ours);
  }
  return give_back(instance, XGR_OK);
}

xgr_status xgr_instance_visit_plan(const xgr_instance* instance, const xgr_method* method,
                                   const xgr_plan_visitor* visitor, xgr_error* error) {
  XGR_REQUIRE_POINTER(visitor, error);
  xgr_plan_visitor ours;
  XGR_TRY(xgr_read_sized(visitor, &ours, sizeof ours, "xgr_plan_visitor", error));
  xgr_executor* executor = NULL;
  XGR_TRY(enter(instance, method, &executor, error));
  xgr_executor_visit(executor, &ours);
  return leave(instance, method, XGR_OK, error);
}

static xgr_status recall_state(const xgr_instance* instance, xgr_error* error) {
  for (size_t i = 0; i < instance->program->method_count; i++) {
    XGR_TRY(xgr_executor_recall_states(instance->executors[i], false, error));
  }
  return XGR_OK;
}

static void note_new_state(xgr_instance* instance) {
  for (size_t i = 0; i < instance->program->method_count; i++) {
    xgr_executor_distrust_states(instance->executors[i], false);
  }
  instance->last_writer = NULL;
  instance->state_is_partial = false;
}

xgr_status xgr_instance_reset_state(xgr_instance* instance, xgr_error* error) {
  XGR_TRY(take(instance, error));
  xgr_states_reset(&instance->states);
  note_new_state(instance);
  return give_back(instance, XGR_OK);
}

bool xgr_instance_state_is_partial(const xgr_instance* instance) {
  return instance != NULL && atomic_load((atomic_bool*)&instance->state_is_partial);
}

size_t xgr_instance_saved_state_size(const xgr_instance* instance) {
  if (take(instance, NULL) != XGR_OK) {
    return instance != NULL ? xgr_states_most_saved_size(&instance->states) : 0; /* A run may be changing it. */
  }
  const size_t size = recall_state(instance, NULL) == XGR_OK ? xgr_states_saved_size(&instance->states)
                                                             : xgr_states_most_saved_size(&instance->states);
  (void)give_back(instance, XGR_OK);
  return size;
}

xgr_status xgr_instance_save_state(const xgr_instance* instance, void* buffer, size_t size, xgr_error* error) {
  XGR_TRY(take(instance, error));
  const xgr_status status = recall_state(instance, error);
  return give_back(instance, status == XGR_OK ? xgr_states_save(&instance->states, buffer, size, error) : status);
}

xgr_status xgr_instance_restore_state(xgr_instance* instance, const void* saved, size_t size, xgr_error* error) {
  XGR_TRY(take(instance, error));
  const xgr_status status = xgr_states_restore(&instance->states, saved, size, error);
  if (status == XGR_OK) {
    note_new_state(instance);
  }
  return give_back(instance, status);
}
