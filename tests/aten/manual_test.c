/* Keeps docs/operators.md equal to the tables in the code. If the list of ExecuTorch's operators differs, this prints
 * it as it should read. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "flatbuffer/aten/translate.h"
#include "support/payload.h"

enum { MOST_NAMES = 1024, LONGEST_WORD = 256, LINE_WIDTH = 120 };

typedef struct text {
  char characters[1 << 15];
  size_t size;
  size_t line_start;
} text;

static void append(text* to, const char* characters, size_t count) {
  assert_true(count < sizeof to->characters - to->size);
  memcpy(to->characters + to->size, characters, count);
  to->size += count;
  to->characters[to->size] = '\0';
}

static void append_string(text* to, const char* string) { append(to, string, strlen(string)); }

static void start_line(text* to, const char* indent) {
  append_string(to, "\n");
  to->line_start = to->size;
  append_string(to, indent);
}

static int compare_names(const void* a, const void* b) {
  return strcmp(*(const char* const*)a, *(const char* const*)b);
}

static size_t sorted_names(const char** out_names) {
  static const xgr_aten_operator* const families[] = {
#define XGR_ATEN_FAMILY(family) xgr_aten_##family##_operators,
#include "flatbuffer/aten/families.inc"
      xgr_aten_control_operators,
  };
  size_t count = 0;
  for (size_t i = 0; i < XGR_COUNT_OF(families); i++) {
    for (const xgr_aten_operator* row = families[i]; row->name != NULL; row++) {
      assert_true(count < MOST_NAMES);
      if (xgr_aten_find(row->name) != row) {
        fail_msg("%s has two rows", row->name);
      }
      out_names[count++] = row->name;
    }
  }
  qsort((void*)out_names, count, sizeof *out_names, compare_names);
  return count;
}

/* Whether both are the same up to the first of the `separators`. */
static bool start_alike(const char* a, const char* b, const char* separators) {
  const size_t length = strcspn(a, separators);
  return length == strcspn(b, separators) && strncmp(a, b, length) == 0;
}

/* Adds the overloads of one operator as "name", "name.overload" or "name.{one,another}". */
static void append_operator(text* list, const char* const* names, size_t count) {
  static text word;
  const char* name = strstr(names[0], "::") + 2;
  const size_t length = strcspn(name, ".");
  word.size = 0;
  append(&word, name, count > 1 || strcmp(name + length, ".out") == 0 ? length : strlen(name));
  for (size_t i = 0; count > 1 && i < count; i++) {
    const char* dot = strchr(names[i], '.');
    append_string(&word, i == 0 ? ".{" : ",");
    append_string(&word, dot != NULL ? dot + 1 : "");
    append_string(&word, i + 1 == count ? "}" : "");
  }
  if (list->size - list->line_start + 1 + word.size > LINE_WIDTH) {
    start_line(list, " ");
  }
  append_string(list, " ");
  append_string(list, word.characters);
}

static void the_list_of_executorch_operators_is_the_codes(void** state) {
  static text list;
  const char* names[MOST_NAMES];
  const size_t count = sorted_names(names);
  append_string(&list, "```text");
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && start_alike(names[first], names[end], ".")) {
      end++;
    }
    if (first == 0 || !start_alike(names[first - 1], names[first], ":")) {
      start_line(&list, "");
      append(&list, names[first], strcspn(names[first], ":") + 2);
    }
    append_operator(&list, names + first, end - first);
  }
  start_line(&list, "```\n");
  if (strstr(*state, list.characters) == NULL) {
    (void)fputs(list.characters, stdout);
    fail_msg("docs/operators.md must list ExecuTorch's operators as printed");
  }
}

/* Copies the next word in backquotes before `end`, and moves past it. */
static bool next_quoted(const char** at, const char* end, char* out_word) {
  const char* open = strchr(*at, '`');
  if (open == NULL || open >= end) {
    return false;
  }
  assert_int_equal(sscanf(open, "`%255[^`]", out_word), 1);
  *at = open + strlen(out_word) + 2;
  return true;
}

static void the_builders_tables_name_each_operator_once(void** state) {
  static const xgr_op* const operators[] = {
#define XGR_OP(name) &xgr_op_##name,
#include "operators/operators.inc"
  };
  size_t mentions[XGR_COUNT_OF(operators)] = {0};
  for (const char* row = strstr(*state, "\n| `"); row != NULL; row = strstr(row, "\n| `")) {
    const char* end_of_cell = strchr(row + 2, '|');
    for (char name[LONGEST_WORD]; next_quoted(&row, end_of_cell, name);) {
      if (xgr_op_find(name) == NULL) {
        fail_msg("docs/operators.md has a row for %s, which is not an operator", name);
      }
      for (size_t i = 0; i < XGR_COUNT_OF(operators); i++) {
        mentions[i] += strcmp(operators[i]->name, name) == 0;
      }
    }
  }
  size_t faults = 0;
  for (size_t i = 0; i < XGR_COUNT_OF(operators); i++) {
    if (mentions[i] != 1) {
      print_error("docs/operators.md has %zu rows for %s\n", mentions[i], operators[i]->name);
      faults++;
    }
  }
  assert_int_equal(faults, 0);
}

static int read_manual(void** state) {
  *state = xgr_test_file_read(XGR_FIXTURES_DIR "/../../docs", "operators", "md").data;
  return 0;
}

static int free_manual(void** state) {
  free(*state);
  return 0;
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_list_of_executorch_operators_is_the_codes),
      cmocka_unit_test(the_builders_tables_name_each_operator_once),
  };
  return cmocka_run_group_tests(tests, read_manual, free_manual);
}
