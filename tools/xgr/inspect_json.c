/* xgr inspect, for scripts. docs/command.md lists the keys. */
#include <stdlib.h>

#include <inttypes.h>

#include "inspect.h"
#include "report.h"

static void print_member(const char* before, const char* key, const char* text) {
  printf("%s\"%s\": ", before, key);
  print_json_string(text);
}

static void start_item(size_t index, int indent) { printf("%s\n%*s{", index > 0 ? "," : "", indent, ""); }

static void print_dims(const char* key, const int64_t* dims, size_t rank) {
  printf(", \"%s\": [", key);
  for (size_t i = 0; i < rank; i++) {
    fputs(i > 0 ? ", " : "", stdout);
    if (dims[i] >= 0) {
      printf("%" PRId64, dims[i]);
    } else {
      fputs("null", stdout);
    }
  }
  putchar(']');
}

static void print_port(const xgr_port_info* port) {
  print_member("", "kind", port_kind_name(port->kind));
  if (port->kind == XGR_PORT_NONE) {
    return;
  }
  print_member(", ", "dtype", xgr_dtype_name(port->dtype));
  print_dims("min_dims", port->min_dims, port->rank);
  print_dims("max_dims", port->max_dims, port->rank);
  if (port->name[0] != '\0') {
    print_member(", ", "name", port->name);
  }
  fputs(", \"dim_order\": [", stdout);
  for (size_t i = 0; i < port->rank; i++) {
    printf("%s%u", i > 0 ? ", " : "", port->dim_order[i]);
  }
  putchar(']');
}

static void print_ports(const char* key, const xgr_method* method, size_t count,
                        xgr_port_info (*describe)(const xgr_method*, size_t)) {
  printf(",\n   \"%s\": [", key);
  for (size_t i = 0; i < count; i++) {
    const xgr_port_info port = describe(method, i);
    start_item(i, 4);
    print_port(&port);
    putchar('}');
  }
  putchar(']');
}

static void print_delegates(const xgr_method* method) {
  fputs(",\n   \"delegates\": [", stdout);
  for (size_t i = 0; i < xgr_method_delegate_count(method); i++) {
    const xgr_delegate_info delegate = delegate_info(method, i);
    start_item(i, 4);
    print_member("", "backend", delegate.backend);
    print_member(", ", "path", delegate_path_name(&delegate));
    print_member(", ", "reason", delegate.reason);
    char* listing = delegate_listing(method, i);
    if (listing != NULL && *listing != '\0') {
      print_member(", ", "listing", listing);
    }
    free(listing);
    putchar('}');
  }
  putchar(']');
}

static void print_partitions(const xgr_method* method) {
  fputs(",\n   \"partitions\": [", stdout);
  for (size_t i = 0; i < xgr_method_step_count(method); i++) {
    const xgr_step_info step = step_info(method, i);
    start_item(i, 4);
    print_member("", "runner", runner_name(step.runner));
    print_member(", ", "limit", step.limit);
    printf(", \"nodes\": %zu, \"steps\": [", step.node_count);
    start_item(0, 6);
    print_member("", "op", step.op);
    print_member(", ", "exported", step.exported);
    print_member(", ", "kernel", step.kernel);
    print_member(", ", "reason", step.reason);
    printf(", \"plain\": %s}]}", step.is_plain ? "true" : "false");
  }
  putchar(']');
}

static void print_memory(const method_report* found) {
  fputs(",\n   \"memory\": ", stdout);
  if (!found->has_memory) {
    print_member("null, ", "memory_error", found->refusal.message);
    return;
  }
  const xgr_memory_info* memory = &found->memory;
  printf("{\"arena_bytes\": %zu, \"arena_lower_bound_bytes\": %zu, ", memory->arena_size, memory->arena_lower_bound);
  printf("\"buffer_bytes\": %zu, \"state_bytes\": %zu, \"packed_weights_bytes\": %zu}", memory->buffer_size,
         memory->state_size, memory->packed_weights_size);
}

void print_method_json(const method_report* found) {
  const xgr_method* method = found->method;
  print_member("  {", "name", xgr_method_name(method));
  print_ports("inputs", method, xgr_method_input_count(method), input_info);
  print_ports("outputs", method, xgr_method_output_count(method), output_info);
  print_delegates(method);
  print_partitions(method);
  print_memory(found);
  putchar('}');
}
