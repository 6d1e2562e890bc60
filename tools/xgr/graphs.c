#include "graphs.h"

#include <string.h>

#include "report.h"
#include "xgr/inspect.h"

static void write_lines(void* context, const char* text, size_t size) {
  (void)context;
  for (const char* end = text + size; text < end;) {
    const char* newline = memchr(text, '\n', (size_t)(end - text));
    print_text(stdout, text, (size_t)((newline != NULL ? newline : end) - text));
    fputs(newline != NULL ? "\n" : "", stdout);
    text = newline != NULL ? newline + 1 : end;
  }
}

static void note_name(graph_printer* self, const xgr_snapshot* snapshot) {
  if (self->first_method == NULL) {
    self->first_method = xgr_snapshot_method(snapshot);
  }
  if (strcmp(self->first_method, xgr_snapshot_method(snapshot)) == 0) {
    const size_t size = strlen(self->names);
    snprintf(self->names + size, sizeof self->names - size, "%s, ", xgr_snapshot_name(snapshot));
  }
}

static void show(void* context, const xgr_snapshot* snapshot) {
  graph_printer* self = context;
  const arguments* parsed = self->parsed;
  const char* method = parsed->calls[0].method;
  note_name(self, snapshot);
  if ((method != NULL && strcmp(method, xgr_snapshot_method(snapshot)) != 0) ||
      (strcmp(parsed->graph, "all") != 0 && strcmp(parsed->graph, xgr_snapshot_name(snapshot)) != 0)) {
    return;
  }
  fputs(self->printed_count++ > 0 ? "\n// method " : "// method ", stdout);
  print_string(xgr_snapshot_method(snapshot));
  printf(": %s\n", xgr_snapshot_name(snapshot));
  xgr_snapshot_print(snapshot, parsed->graphviz ? XGR_FORMAT_GRAPHVIZ : XGR_FORMAT_TEXT,
                     (xgr_writer){NULL, write_lines});
}

xgr_snapshot_observer graph_printer_observer(graph_printer* printer) {
  return printer->parsed->graph != NULL ? (xgr_snapshot_observer){printer, show} : (xgr_snapshot_observer){0};
}

bool graph_printer_finish(const graph_printer* printer) {
  return printer->printed_count > 0 ||
         FAIL("there is no graph '%s'; --graph takes %sor all", printer->parsed->graph, printer->names);
}
