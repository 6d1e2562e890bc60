/* xgr inspect, for people. */
#include <stdlib.h>
#include <string.h>

#include <inttypes.h>

#include "inspect.h"
#include "report.h"

static void print_bounds(const xgr_port_info* port) {
  putchar('[');
  for (size_t i = 0; i < port->rank; i++) {
    printf("%s%" PRId64 "%s", i > 0 ? "," : "", port->min_dims[i], port->max_dims[i] != port->min_dims[i] ? ".." : "");
    if (port->max_dims[i] > port->min_dims[i]) {
      printf("%" PRId64, port->max_dims[i]);
    }
  }
  putchar(']');
}

static void print_dim_order(const xgr_port_info* port) {
  bool is_contiguous = true;
  for (size_t i = 0; i < port->rank; i++) {
    is_contiguous = is_contiguous && port->dim_order[i] == i;
  }
  for (size_t i = 0; i < port->rank && !is_contiguous; i++) {
    printf("%s%u", i > 0 ? "," : ", dim order ", port->dim_order[i]);
  }
}

static void print_port(const char* direction, size_t index, xgr_port_info port) {
  printf("  %s %zu: ", direction, index);
  if (port.kind == XGR_PORT_TENSOR) {
    fputs(xgr_dtype_name(port.dtype), stdout);
    print_bounds(&port);
    print_dim_order(&port);
  } else if (port.kind == XGR_PORT_SCALAR) {
    printf("%s scalar", xgr_dtype_name(port.dtype));
  } else {
    fputs(port_kind_name(port.kind), stdout);
  }
  putchar('\n');
}

static void print_line(const char* reason) {
  print_string(reason);
  putchar('\n');
}

static void print_listing(char* listing) {
  for (const char* line = listing; line != NULL && strchr(line, '\n') != NULL; line = strchr(line, '\n') + 1) {
    fputs("    ", stdout);
    print_text(stdout, line, strcspn(line, "\n"));
    putchar('\n');
  }
  free(listing);
}

static void print_partitions(const xgr_method* method) {
  for (size_t begin = 0, end = 0; begin < xgr_method_step_count(method); begin = end) {
    end = partition_end(method, begin);
    const xgr_step_info first = step_info(method, begin);
    printf("  partition %zu: %s, %zu step%s\n", first.partition, runner_name(first.runner), end - begin,
           end - begin == 1 ? "" : "s");
    for (size_t i = begin; i < end; i++) {
      const xgr_step_info step = step_info(method, i);
      printf("    %4zu  %-16s %-20s ", i, step.op, step.kernel);
      print_line(step.reason);
    }
  }
}

static void print_memory(const method_report* found) {
  fputs("  memory at the upper bounds:", stdout);
  if (!found->has_memory) {
    fputs(" unknown: ", stdout);
    print_line(found->refusal.message);
    return;
  }
  const xgr_memory_info* memory = &found->memory;
  printf("\n    arena          %12zu bytes (lower bound %zu)\n", memory->arena_size, memory->arena_lower_bound);
  printf("    buffers        %12zu bytes\n", memory->buffer_size);
  printf("    state          %12zu bytes\n", memory->state_size);
  printf("    packed weights %12zu bytes, for all methods\n", memory->packed_weights_size);
}

void print_method_text(const method_report* found) {
  const xgr_method* method = found->method;
  fputs("method ", stdout);
  print_string(xgr_method_name(method));
  putchar('\n');
  for (size_t i = 0; i < xgr_method_input_count(method); i++) {
    print_port("input", i, input_info(method, i));
  }
  for (size_t i = 0; i < xgr_method_output_count(method); i++) {
    print_port("output", i, output_info(method, i));
  }
  for (size_t i = 0; i < xgr_method_delegate_count(method); i++) {
    const xgr_delegate_info delegate = delegate_info(method, i);
    printf("  delegate call %zu: %s, %s: ", i, delegate.backend, delegate_path_name(&delegate));
    print_line(delegate.reason);
    print_listing(delegate_listing(method, i));
  }
  print_partitions(method);
  if (xgr_method_step_count(method) > 0) {
    print_memory(found);
  }
}
