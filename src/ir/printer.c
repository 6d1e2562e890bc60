#include "ir/printer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/elements.h"
#include "ir/shapes.h"

void xgr_print(xgr_writer writer, const char* format, ...) {
  char text[1024];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  for (char* at = text; *at != 0; at++) {
    if (((unsigned char)*at < 0x20 && *at != '\n') || *at == 0x7F) {
      *at = '?';
    }
  }
  if (writer.write != NULL) {
    writer.write(writer.context, text, strlen(text));
  }
}

static void print_definition(const xgr_graph* graph, xgr_value_id value, xgr_writer writer) {
  const xgr_array* array = xgr_graph_array(graph, value);
  xgr_print(writer, "%%%u: %s%s", value, xgr_type_text(xgr_array_type(array)).text, xgr_shape_text(&array->shape).text);
}

static void print_reference(xgr_value_id value, const char* separator, xgr_writer writer) {
  if (value == XGR_NO_VALUE) {
    xgr_print(writer, "%snone", separator);
  } else {
    xgr_print(writer, "%s%%%u", separator, value);
  }
}

static void print_list(const char* name, const xgr_ints* list, xgr_writer writer) {
  xgr_print(writer, " %s=[", name);
  for (uint32_t i = 0; i < list->count; i++) {
    if (list->values[i] == XGR_FROM_INPUT) {
      xgr_print(writer, "%s%%", i > 0 ? "," : "");
    } else {
      xgr_print(writer, "%s%" PRId64, i > 0 ? "," : "", list->values[i]);
    }
  }
  xgr_print(writer, "]");
}

/* A field that has its default is left out. */
static void print_field(const xgr_field* field, const void* params, xgr_writer writer) {
  const void* member = (const char*)params + field->offset;
  if (field->type == XGR_FIELD_INTS && ((const xgr_ints*)member)->count > 0) {
    print_list(field->name, member, writer);
  } else if (field->type == XGR_FIELD_BOOL && *(const bool*)member) {
    xgr_print(writer, " %s", field->name);
  } else if (field->type == XGR_FIELD_INT && *(const int64_t*)member != 0) {
    xgr_print(writer, " %s=%" PRId64, field->name, *(const int64_t*)member);
  } else if (field->type == XGR_FIELD_REAL && *(const double*)member != 0) {
    xgr_print(writer, " %s=%g", field->name, *(const double*)member);
  }
}

void xgr_print_node(const xgr_graph* graph, const xgr_node* node, xgr_writer writer) {
  for (uint32_t i = 0; i < node->output_count; i++) {
    xgr_print(writer, "%s", i > 0 ? ", " : "");
    print_definition(graph, node->outputs[i], writer);
  }
  xgr_print(writer, " = %s(", node->op->name);
  for (uint32_t i = 0; i < node->input_count; i++) {
    print_reference(node->inputs[i], i > 0 ? ", " : "", writer);
  }
  xgr_print(writer, ")");
  for (size_t i = 0; i < node->op->field_count; i++) {
    print_field(&node->op->fields[i], node->params, writer);
  }
  if (node->range.min != -INFINITY) {
    xgr_print(writer, " min=%g", node->range.min);
  }
  if (node->range.max != INFINITY) {
    xgr_print(writer, " max=%g", node->range.max);
  }
}

static void print_input(const xgr_graph* graph, uint32_t index, xgr_writer writer) {
  const xgr_port* port = &graph->inputs.items[index];
  xgr_print(writer, " = input %u %s", index, xgr_port_text(port).text);
  for (uint32_t i = 0; i < port->rank; i++) {
    if (port->symbols[i] != 0) {
      xgr_print(writer, " dim%u=%s", i, graph->symbols.items[port->symbols[i] - 1]);
    }
  }
}

/* A plan frees the block of a constant that no step reads. */
static bool is_readable_number(const xgr_graph* graph, const xgr_value* constant) {
  return constant->array.shape.rank == 0 && constant->array.data != NULL && xgr_dtype_is_real(constant->array.dtype) &&
         (constant->source == XGR_BORROWED || graph->blocks.items[constant->source].data != NULL);
}

void xgr_print_source(const xgr_graph* graph, xgr_value_id id, xgr_writer writer) {
  const xgr_value* value = &graph->values.items[id];
  print_definition(graph, id, writer);
  if (value->kind == XGR_VALUE_INPUT) {
    print_input(graph, value->source, writer);
  } else if (value->kind == XGR_VALUE_STATE) {
    xgr_print(writer, " = state %u", value->source);
  } else if (is_readable_number(graph, value)) {
    xgr_print(writer, " = constant %g", xgr_load_double(&value->array, 0));
  } else {
    xgr_print(writer, " = constant");
  }
}

void xgr_print_sources(const xgr_graph* graph, xgr_writer writer) {
  for (xgr_value_id id = 0; id < graph->values.count; id++) {
    if (graph->values.items[id].kind != XGR_VALUE_COMPUTED) {
      xgr_print_source(graph, id, writer);
      xgr_print(writer, "\n");
    }
  }
}

void xgr_print_outputs(const xgr_graph* graph, xgr_writer writer) {
  for (size_t i = 0; i < graph->states.count; i++) {
    if (graph->states.items[i].update != XGR_NO_VALUE) {
      xgr_print(writer, "state %zu becomes %%%u\n", i, graph->states.items[i].update);
    }
  }
  xgr_print(writer, "return");
  for (size_t i = 0; i < graph->outputs.count; i++) {
    print_reference(graph->outputs.items[i].value, i > 0 ? ", " : " ", writer);
  }
  xgr_print(writer, "\n");
}

void xgr_graph_print(const xgr_graph* graph, xgr_writer writer) {
  if (graph == NULL) {
    return;
  }
  xgr_print_sources(graph, writer);
  for (size_t i = 0; i < graph->nodes.count; i++) {
    xgr_print_node(graph, &graph->nodes.items[i], writer);
    xgr_print(writer, "\n");
  }
  xgr_print_outputs(graph, writer);
}
