/* xgr inspect, for people. */
#include <stdlib.h>
#include <string.h>

#include <inttypes.h>

#include "inputs.h"
#include "inspect.h"
#include "report.h"

/* The most that a summary lists. */
enum { MOST_PORTS = 4, MOST_KERNELS = 5, MOST_HINTS = 3 };

/* A step is heavy from this many multiply-adds on, if that is also this share of the method's. */
static const double heavy_work = 1e5, heavy_share = 0.01;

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
  printf("  %s %zu%s", direction, index, port.name[0] != '\0' ? " (" : "");
  print_string(port.name);
  fputs(port.name[0] != '\0' ? "): " : ": ", stdout);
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

static void print_ports(const char* direction, const xgr_method* method, size_t count,
                        xgr_port_info (*describe)(const xgr_method*, size_t), bool lists_all) {
  const size_t listed = lists_all || count <= MOST_PORTS + 1 ? count : MOST_PORTS;
  for (size_t i = 0; i < listed; i++) {
    print_port(direction, i, describe(method, i));
  }
  if (listed < count) {
    printf("  and %zu more %ss\n", count - listed, direction);
  }
}

static const char* plural(size_t count) { return count == 1 ? "" : "s"; }

/* How often each name has been added. */
typedef struct tally {
  struct tally_entry {
    const char *name, *detail;
    size_t count;
  } * entries;
  size_t count;
} tally;

/* Keeps the most frequent first. There must be room. */
static void tally_add(tally* self, const char* name, const char* detail) {
  size_t at = 0;
  while (at < self->count &&
         (strcmp(self->entries[at].name, name) != 0 || strcmp(self->entries[at].detail, detail) != 0)) {
    at++;
  }
  const struct tally_entry added = {name, detail, at < self->count ? self->entries[at].count + 1 : 1};
  self->count += at == self->count;
  for (; at > 0 && self->entries[at - 1].count < added.count; at--) {
    self->entries[at] = self->entries[at - 1];
  }
  self->entries[at] = added;
}

/* Ends the line, and empties the tally. */
static void print_tally(tally* self) {
  for (size_t i = 0; i < self->count && i < MOST_KERNELS; i++) {
    const struct tally_entry* entry = &self->entries[i];
    printf("%s %zu %s%s%s", i > 0 ? ";" : "", entry->count, entry->name, *entry->detail != '\0' ? ", " : "",
           entry->detail);
  }
  fputs(self->count > MOST_KERNELS ? "; ...\n" : "\n", stdout);
  self->count = 0;
}

static bool print_counts(const xgr_method* method) {
  const size_t steps = xgr_method_step_count(method);
  const size_t delegates = xgr_method_delegate_count(method);
  tally counted = {calloc(steps + delegates + 1, sizeof *counted.entries), 0};
  if (counted.entries == NULL) {
    return OUT_OF_MEMORY();
  }
  for (size_t i = 0; i < delegates; i++) {
    const xgr_delegate_info delegate = delegate_info(method, i);
    tally_add(&counted, delegate.backend, delegate_path_name(&delegate));
  }
  if (delegates > 0) {
    fputs("  delegate calls:", stdout);
    print_tally(&counted);
  }
  size_t nodes = 0;
  for (size_t i = 0; i < steps; i++) {
    nodes += step_info(method, i).node_count;
    tally_add(&counted, runner_name(step_info(method, i).runner), "");
  }
  if (steps > 0) {
    printf("  %zu node%s in %zu partition%s:", nodes, plural(nodes), steps, plural(steps));
    print_tally(&counted);
    for (size_t i = 0; i < steps; i++) {
      if (strcmp(step_info(method, i).kernel, "view") != 0) {
        tally_add(&counted, step_info(method, i).kernel, "");
      }
    }
    fputs("  kernels, without views:", stdout);
    print_tally(&counted);
  }
  free(counted.entries);
  return true;
}

static void print_memory(const method_report* found, const char* when) {
  printf("  memory %s:", when);
  if (!found->has_memory) {
    fputs(" unknown: ", stdout);
    print_line(found->refusal.message);
    return;
  }
  const xgr_memory_info* memory = &found->memory;
  printf(" arena %zu bytes (lower bound %zu)\n", memory->arena_size, memory->arena_lower_bound);
  printf("    buffers %zu, state %zu, packed weights of all methods %zu\n", memory->buffer_size, memory->state_size,
         memory->packed_weights_size);
}

/* A language model's sizes depend on its position, for which 0 is sure to fit. */
static bool measure_at_zero(xgr_instance* instance, method_report* report) {
  static const int64_t zeros[4096];
  input_set inputs;
  const bool ok = inputs_at_bounds(report->method, &inputs);
  for (xgr_tensor* input = inputs.tensors; ok && input < inputs.tensors + inputs.count; input++) {
    if ((input->dtype == XGR_INT64 || input->dtype == XGR_INT32) && input->size <= sizeof zeros) {
      input->data = zeros;
    }
  }
  report->has_memory = ok && xgr_instance_measure(instance, report->method, inputs.tensors, inputs.count,
                                                  &report->memory, NULL) == XGR_OK;
  inputs_free(&inputs);
  return ok;
}

typedef struct hints {
  double total_work;
  size_t count, most;
} hints;

static void add_work(void* context, const xgr_step_info* step) {
  ((hints*)context)->total_work += (double)step->multiply_adds;
}

static void print_if_heavy_and_plain(void* context, const xgr_step_info* step) {
  hints* self = context;
  const double work = (double)step->multiply_adds;
  if (step->is_plain && work >= heavy_work && work >= heavy_share * self->total_work && self->count++ < self->most) {
    printf("  slow: partition %zu has %.0f%% of the multiply-adds, and a plain kernel: %s %s\n    because ",
           step->index, 100 * work / self->total_work, step->op, step->operands);
    print_line(step->reason);
  }
}

/* At the shapes that were last measured. */
static void print_hints(const xgr_instance* instance, const xgr_method* method, bool lists_all) {
  hints found = {.most = lists_all ? SIZE_MAX : MOST_HINTS};
  xgr_plan_visitor visitor = {.struct_size = sizeof visitor, .context = &found, .visit_step = add_work};
  (void)xgr_instance_visit_plan(instance, method, &visitor, NULL);
  visitor.visit_step = print_if_heavy_and_plain;
  (void)xgr_instance_visit_plan(instance, method, &visitor, NULL);
  if (found.count > found.most) {
    printf("  slow: %zu more like these\n", found.count - found.most);
  }
}

static void print_details(const xgr_method* method) {
  for (size_t i = 0; i < xgr_method_delegate_count(method); i++) {
    const xgr_delegate_info delegate = delegate_info(method, i);
    printf("  delegate call %zu: %s, %s: ", i, delegate.backend, delegate_path_name(&delegate));
    print_line(delegate.reason);
    print_listing(delegate_listing(method, i));
  }
  for (size_t i = 0; i < xgr_method_step_count(method); i++) {
    const xgr_step_info step = step_info(method, i);
    printf("  partition %zu: %s, %zu node%s; %s, %s%s\n    runs there: ", i, step.op, step.node_count,
           plural(step.node_count), runner_name(step.runner), step.kernel, step.is_plain ? " (plain)" : "");
    print_line(step.reason);
    fputs("    ends there: ", stdout);
    print_line(step.limit);
    fputs("    exported as: ", stdout);
    print_line(step.exported);
  }
}

bool print_method_text(xgr_instance* instance, const method_report* found, bool lists_all) {
  const xgr_method* method = found->method;
  fputs("method ", stdout);
  print_line(xgr_method_name(method));
  print_ports("input", method, xgr_method_input_count(method), input_info, lists_all);
  print_ports("output", method, xgr_method_output_count(method), output_info, lists_all);
  method_report measured = *found;
  if (!print_counts(method) || (!found->has_memory && !measure_at_zero(instance, &measured))) {
    return false;
  }
  if (xgr_method_step_count(method) > 0) {
    print_memory(&measured, measured.has_memory == found->has_memory ? "at the upper bounds"
                                                                     : "at the upper bounds, with integer inputs of 0");
    print_hints(instance, method, lists_all);
  }
  if (lists_all) {
    print_details(method);
  }
  return true;
}
