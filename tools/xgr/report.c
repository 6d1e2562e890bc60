#include "report.h"

#include <stdarg.h>
#include <stdint.h>
#include <string.h>

enum { REPLACEMENT_CHARACTER = 0xFFFD };

typedef struct character {
  size_t size;
  uint32_t code;
  bool is_valid;
} character;

static character decode_utf8(const char* text, size_t size) {
  static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  const character invalid = {1, REPLACEMENT_CHARACTER, false};
  const uint8_t* bytes = (const uint8_t*)text;
  if (bytes[0] < 0x80) {
    return (character){1, bytes[0], true};
  }
  const size_t length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
  if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || length > size) {
    return invalid;
  }
  uint32_t code = bytes[0] & (0x7FU >> length);
  for (size_t i = 1; i < length; i++) {
    if ((bytes[i] & 0xC0) != 0x80) {
      return invalid;
    }
    code = code << 6 | (bytes[i] & 0x3FU);
  }
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code < smallest[length] || code > 0x10FFFF || is_surrogate ? invalid : (character){length, code, true};
}

static bool is_printable(character c) { return c.is_valid && c.code >= 0x20 && (c.code < 0x7F || c.code > 0x9F); }

void print_text(FILE* stream, const char* text, size_t size) {
  for (size_t at = 0; at < size;) {
    const character c = decode_utf8(text + at, size - at);
    for (const size_t end = at + c.size; at < end; at++) {
      fprintf(stream, is_printable(c) ? "%c" : "\\x%02x", (uint8_t)text[at]);
    }
  }
}

void print_string(const char* text) { print_text(stdout, text, strlen(text)); }

void write_json_string(FILE* stream, const char* text) {
  fputc('"', stream);
  for (size_t at = 0, size = strlen(text); at < size;) {
    const character c = decode_utf8(text + at, size - at);
    if (is_printable(c) && c.code != '<') {
      fprintf(stream, "%s%.*s", c.code == '"' || c.code == '\\' ? "\\" : "", (int)c.size, text + at);
    } else {
      fprintf(stream, "\\u%04x", (unsigned)c.code);
    }
    at += c.size;
  }
  fputc('"', stream);
}

void report(const char* format, ...) {
  char line[2 * XGR_ERROR_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  fflush(stdout);
  fputs("xgr: ", stderr);
  print_text(stderr, line, strlen(line));
  fputc('\n', stderr);
}
