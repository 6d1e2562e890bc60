#include "flatbuffer/native/targets.h"

#include <stdio.h>
#include <string.h>

#include "core/numbers.h"
#include "flatbuffer/aten/translate.h"

enum { LONGEST_TARGET = 95 };

/* Where the form with outs is not NAME.out or NAME.OVERLOAD_out. An empty one: the regular name is another operator. */
static const struct {
  const char *functional, *with_outs;
} irregular[] = {
    {"aten::_unsafe_view.default", "aten::view_copy.out"},
    {"aten::add.Tensor", "aten::add.out"},
    {"aten::all.default", "aten::all.all_out"},
    {"aten::all.dim", "aten::all.out"},
    {"aten::any.default", "aten::any.all_out"},
    {"aten::any.dim", "aten::any.out"},
    {"aten::arange.start", ""},
    {"aten::arange.start_step", "aten::arange.start_out"},
    {"aten::copysign.Tensor", "aten::copysign.out"},
    {"aten::div.Tensor", "aten::div.out"},
    {"aten::div.Tensor_mode", "aten::div.out_mode"},
    {"aten::empty.memory_format", "aten::empty.out"},
    {"aten::empty_strided.default", "aten::empty.out"},
    {"aten::max.default", "aten::max.unary_out"},
    {"aten::max.dim", "aten::max.dim_max"},
    {"aten::max_pool2d_with_indices_backward.default", "aten::max_pool2d_with_indices_backward.grad_input"},
    {"aten::mean.default", "aten::mean.dtype_out"},
    {"aten::mean.dim", "aten::mean.out"},
    {"aten::min.default", "aten::min.unary_out"},
    {"aten::min.dim", "aten::min.dim_min"},
    {"aten::mul.Tensor", "aten::mul.out"},
    {"aten::prod.dim_int", "aten::prod.int_out"},
    {"aten::reshape.default", "aten::view_copy.out"},
    {"aten::sort.default", "aten::sort.values"},
    {"aten::sort.stable", "aten::sort.values_stable"},
    {"aten::std.default", ""},
    {"aten::std.dim", "aten::std.out"},
    {"aten::sub.Tensor", "aten::sub.out"},
    {"aten::sum.dim_IntList", "aten::sum.IntList_out"},
    {"aten::topk.default", "aten::topk.values"},
    {"aten::var.default", ""},
    {"aten::var.dim", "aten::var.out"},
};

typedef struct parts {
  const char *space, *name, *overload;
} parts;

static const xgr_aten_operator* find_spelled(const parts* p, const char* name_end, const char* overload,
                                             const char* overload_end) {
  char text[2 * LONGEST_TARGET];
  (void)snprintf(text, sizeof text, "%s::%s%s%s%s%s", p->space, p->name, name_end, *overload != 0 ? "." : "", overload,
                 overload_end);
  return xgr_aten_find_for_graphs(text);
}

static const xgr_aten_operator* find_row(const parts* p) {
  char text[2 * LONGEST_TARGET];
  (void)snprintf(text, sizeof text, "%s::%s.%s", p->space, p->name, p->overload);
  for (size_t i = 0; i < XGR_COUNT_OF(irregular); i++) {
    if (strcmp(irregular[i].functional, text) == 0) {
      return xgr_aten_find(irregular[i].with_outs);
    }
  }
  const bool is_default = strcmp(p->overload, "default") == 0;
  const char* stem = is_default ? "out" : p->overload;
  const char* end = is_default ? "" : "_out";
  const xgr_aten_operator* row = find_spelled(p, "", stem, end);
  row = row != NULL ? row : find_spelled(p, "_copy", stem, end);
  return row != NULL ? row : find_spelled(p, "", is_default ? "" : p->overload, "");
}

/* Ends the text at its first dot, and gives what follows. */
static char* cut_at_dot(char* text) {
  char* end = text + strcspn(text, ".");
  if (*end != 0) {
    *end++ = 0;
  }
  return end;
}

xgr_native_target xgr_native_find_target(xgr_fb_string name) {
  static const char prefix[] = "torch.ops.";
  char text[LONGEST_TARGET + 1] = "";
  if (name.size > LONGEST_TARGET) {
    return (xgr_native_target){0};
  }
  memcpy(text, name.text, name.size);
  if (strncmp(text, prefix, sizeof prefix - 1) != 0) {
    const char* function = cut_at_dot(text);
    const bool is_pythons = strcmp(text, "_operator") == 0 || strcmp(text, "math") == 0 || strcmp(text, "torch") == 0;
    return (xgr_native_target){is_pythons ? find_row(&(parts){"executorch_prim", function, "Scalar"}) : NULL, false};
  }
  char* space = text + sizeof prefix - 1;
  char* function = cut_at_dot(space);
  const char* overload = cut_at_dot(function);
  const size_t length = strlen(function);
  const bool is_in_place = length > 0 && function[length - 1] == '_';
  function[length - is_in_place] = 0;
  const bool has_plain_arguments = strcmp(space, "executorch_prim") != 0 && strstr(overload, "out") == NULL;
  return (xgr_native_target){has_plain_arguments ? find_row(&(parts){space, function, overload}) : NULL, is_in_place};
}
