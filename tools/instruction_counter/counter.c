/* A plug-in for QEMU 7 that counts how often a single-threaded aarch64 program runs each block of its code:
 *
 *   qemu-aarch64 -plugin counter.so,out=FILE PROGRAM ...
 *
 * Each time the program makes a folder, the file gets the counts since the time before. So after `run CALL --then CALL`
 * it holds the second call alone. A line is a block's count, its function or "?", and then its address and its
 * instructions in hexadecimal.
 *
 * Debian ships no header for QEMU's plug-ins, so their functions are declared here. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void system_call_callback(uint64_t id, unsigned cpu, int64_t number, int64_t result);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*callback)(uint64_t id, void* block));
void qemu_plugin_register_vcpu_tb_exec_inline(void* block, int operation, void* counter, uint64_t amount);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t id, system_call_callback* callback);
size_t qemu_plugin_tb_n_insns(const void* block);
uint64_t qemu_plugin_tb_vaddr(const void* block);
void* qemu_plugin_tb_get_insn(const void* block, size_t index);
const void* qemu_plugin_insn_data(const void* instruction);
const char* qemu_plugin_insn_symbol(const void* instruction);
int qemu_plugin_install(uint64_t id, const void* info, int argc, char** argv);

enum { INLINE_ADD = 0, MKDIRAT = 34 };

int qemu_plugin_version = 1;

typedef struct block {
  struct block* next;
  uint64_t count, address;
  const char* function;
  size_t length;
  uint32_t instructions[];
} block;

static block* blocks;
static char* path;

static void note_block(uint64_t id, void* translated) {
  (void)id;
  const size_t length = qemu_plugin_tb_n_insns(translated);
  block* noted = malloc(sizeof *noted + length * sizeof *noted->instructions);
  if (noted == NULL) {
    abort();
  }
  *noted = (block){blocks, 0, qemu_plugin_tb_vaddr(translated),
                   qemu_plugin_insn_symbol(qemu_plugin_tb_get_insn(translated, 0)), length};
  for (size_t i = 0; i < length; i++) {
    memcpy(&noted->instructions[i], qemu_plugin_insn_data(qemu_plugin_tb_get_insn(translated, i)), sizeof(uint32_t));
  }
  blocks = noted;
  qemu_plugin_register_vcpu_tb_exec_inline(translated, INLINE_ADD, &noted->count, 1);
}

static void write_counts(uint64_t id, unsigned cpu, int64_t number, int64_t result) {
  (void)id;
  (void)cpu;
  if (number != MKDIRAT || result != 0) {
    return;
  }
  FILE* file = fopen(path, "w");
  if (file == NULL) {
    abort();
  }
  for (block* each = blocks; each != NULL; each->count = 0, each = each->next) {
    if (each->count > 0) {
      fprintf(file, "%" PRIu64 " %s %" PRIx64, each->count, each->function != NULL ? each->function : "?",
              each->address);
      for (size_t i = 0; i < each->length; i++) {
        fprintf(file, " %08" PRIx32, each->instructions[i]);
      }
      fputc('\n', file);
    }
  }
  if (fclose(file) != 0) {
    abort();
  }
}

int qemu_plugin_install(uint64_t id, const void* info, int argc, char** argv) {
  (void)info;
  static const char key[] = "out=";
  if (argc != 1 || strncmp(argv[0], key, strlen(key)) != 0 || (path = strdup(argv[0] + strlen(key))) == NULL) {
    return -1;
  }
  qemu_plugin_register_vcpu_tb_trans_cb(id, note_block);
  qemu_plugin_register_vcpu_syscall_ret_cb(id, write_counts);
  return 0;
}
