/* Files and memory on Windows 10 and later. */
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
/* These need the one above. */
#include <bcrypt.h>
#include <io.h>
#include <malloc.h>
#include <stdio.h>

#include "core/limits.h"
#include "core/numbers.h"
#include "core/os/system.h"
#include "core/os/threads.h"

enum { LONGEST_PATH = 4096, LARGEST_TRANSFER = 1 << 30, PAGE = 4096 };
#define SHARED_WITH_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

typedef struct wide_path {
  wchar_t text[LONGEST_PATH];
} wide_path;

/* False, with the last error set, if it is too long or is not UTF-8. */
static bool widen(const char* path, wide_path* out) {
  return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, out->text, LONGEST_PATH) > 0;
}

static xgr_status io_failure(const char* verb, const char* path, xgr_error* error) {
  wchar_t wide[128] = L"";
  char cause[3 * XGR_COUNT_OF(wide)] = "";
  const DWORD code = GetLastError();
  FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK, NULL, code,
                 0, wide, XGR_COUNT_OF(wide), NULL);
  WideCharToMultiByte(CP_UTF8, 0, wide, -1, cause, sizeof cause, NULL, NULL);
  return xgr_fail(error, XGR_IO_ERROR, "cannot %s %s: %s(error %lu)", verb, path, cause, code);
}

static HANDLE handle_of(const xgr_file* file) { return (HANDLE)file->handle; }

static xgr_status examine(xgr_file* file, const char* path, xgr_error* error) {
  BY_HANDLE_FILE_INFORMATION facts;
  if (GetFileType(handle_of(file)) != FILE_TYPE_DISK || !GetFileInformationByHandle(handle_of(file), &facts) ||
      (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) {
    return xgr_fail(error, XGR_IO_ERROR, "cannot read %s: it is not a regular file", path);
  }
  file->whole_size = (uint64_t)facts.nFileSizeHigh << 32 | facts.nFileSizeLow;
  file->size = file->whole_size < SIZE_MAX ? (size_t)file->whole_size : SIZE_MAX;
  file->modified = (uint64_t)facts.ftLastWriteTime.dwHighDateTime << 32 | facts.ftLastWriteTime.dwLowDateTime;
  return XGR_OK;
}

static xgr_status take(HANDLE handle, const char* name, xgr_file* out_file, xgr_error* error) {
  *out_file = (xgr_file){.is_open = handle != INVALID_HANDLE_VALUE, .handle = (intptr_t)handle};
  const xgr_status status = out_file->is_open ? examine(out_file, name, error) : io_failure("open", name, error);
  if (status != XGR_OK) {
    xgr_file_close(out_file);
  }
  return status;
}

xgr_status xgr_file_open(const char* path, xgr_file* out_file, xgr_error* error) {
  wide_path wide;
  return take(widen(path, &wide) ? CreateFileW(wide.text, GENERIC_READ, SHARED_WITH_ALL, NULL, OPEN_EXISTING,
                                               FILE_FLAG_BACKUP_SEMANTICS, NULL)
                                 : INVALID_HANDLE_VALUE,
              path, out_file, error);
}

/* A duplicate would share its position, which reads move. */
xgr_status xgr_file_duplicate(int descriptor, const char* name, xgr_file* out_file, xgr_error* error) {
  HANDLE original = descriptor >= 0 ? (HANDLE)_get_osfhandle(descriptor) : INVALID_HANDLE_VALUE;
  return take(ReOpenFile(original, GENERIC_READ, SHARED_WITH_ALL, 0), name, out_file, error);
}

void xgr_file_close(xgr_file* file) {
  if (file->is_open) {
    CloseHandle(handle_of(file));
  }
  *file = (xgr_file){0};
}

bool xgr_file_read(const xgr_file* file, size_t offset, size_t size, void* out_data) {
  DWORD count = 0;
  for (size_t done = 0; done < size; done += count) {
    const uint64_t at = file->start + offset + done;
    OVERLAPPED place = {.Offset = (DWORD)at, .OffsetHigh = (DWORD)(at >> 32)};
    if (!ReadFile(handle_of(file), (char*)out_data + done, (DWORD)xgr_min_size(size - done, LARGEST_TRANSFER), &count,
                  &place) ||
        count == 0) {
      return false;
    }
  }
  return true;
}

bool xgr_file_seems_unchanged(const xgr_file* file) {
  xgr_file now = *file;
  return examine(&now, "", NULL) == XGR_OK && now.whole_size == file->whole_size && now.modified == file->modified;
}

bool xgr_file_exists(const char* path) {
  wide_path wide;
  return !widen(path, &wide) || GetFileAttributesW(wide.text) != INVALID_FILE_ATTRIBUTES ||
         (GetLastError() != ERROR_FILE_NOT_FOUND && GetLastError() != ERROR_PATH_NOT_FOUND);
}

static bool write_all(HANDLE file, xgr_bytes bytes) {
  DWORD count = 0;
  for (size_t done = 0; done < bytes.size; done += count) {
    if (!WriteFile(file, bytes.data + done, (DWORD)xgr_min_size(bytes.size - done, LARGEST_TRANSFER), &count, NULL)) {
      return false;
    }
  }
  return true;
}

/* Only the second way replaces a file that is open, and only the first makes one that is not there. */
static bool move_over(const wide_path* from, const wide_path* to) {
  return MoveFileExW(from->text, to->text, MOVEFILE_REPLACE_EXISTING) ||
         ReplaceFileW(to->text, from->text, NULL, 0, NULL, NULL);
}

xgr_status xgr_file_replace(const char* path, const xgr_bytes* pieces, size_t count, xgr_error* error) {
  char name[XGR_MAX_PATH + 64];
  (void)snprintf(name, sizeof name, "%s.%lu-%llx.part", path, GetCurrentProcessId(), (unsigned long long)xgr_now());
  wide_path temporary;
  wide_path final;
  HANDLE file = widen(name, &temporary) && widen(path, &final)
                    ? CreateFileW(temporary.text, GENERIC_WRITE, 0, NULL, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, NULL)
                    : INVALID_HANDLE_VALUE;
  if (file == INVALID_HANDLE_VALUE) {
    return io_failure("create", path, error);
  }
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++) {
    ok = write_all(file, pieces[i]);
  }
  xgr_status status = ok && FlushFileBuffers(file) ? XGR_OK : io_failure("write", path, error);
  CloseHandle(file);
  if (status == XGR_OK && !move_over(&temporary, &final)) {
    status = io_failure("replace", path, error);
  }
  if (status != XGR_OK) {
    DeleteFileW(temporary.text);
  }
  return status;
}

/* Nothing is mapped over a mapping here, as no file is leased or copied. */
bool xgr_file_map_open(const xgr_file* file, xgr_bytes* mapping) {
  HANDLE section = file->size > 0 ? CreateFileMappingW(handle_of(file), NULL, PAGE_READONLY, 0, 0, NULL) : NULL;
  if (section == NULL) {
    return file->size == 0;
  }
  const void* data = MapViewOfFile(section, FILE_MAP_READ, (DWORD)(file->start >> 32), (DWORD)file->start, file->size);
  CloseHandle(section);
  *mapping = (xgr_bytes){data, data != NULL ? file->size : 0};
  return data != NULL;
}

bool xgr_system_map_zeros(size_t size, xgr_bytes* mapping) {
  const void* data = size > 0 ? VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) : NULL;
  *mapping = (xgr_bytes){data, data != NULL ? size : 0};
  return data != NULL || size == 0;
}

void xgr_file_unmap(xgr_bytes mapping) {
  if (mapping.size > 0 && !UnmapViewOfFile(mapping.data)) {
    VirtualFree((void*)mapping.data, 0, MEM_RELEASE);
  }
}

/* Unlocking pages that are not locked takes them out of the working set. */
void xgr_system_drop_pages(xgr_bytes part) {
  const size_t lead = -(uintptr_t)part.data % PAGE;
  if (part.size >= lead + PAGE) {
    void* first = (void*)(part.data + lead);
    const size_t size = (part.size - lead) / PAGE * PAGE;
    VirtualAlloc(first, size, MEM_RESET, PAGE_READWRITE);
    VirtualUnlock(first, size);
  }
}

void* xgr_system_allocate_aligned(size_t alignment, size_t size) { return _aligned_malloc(size, alignment); }

void xgr_system_free_aligned(void* block) { _aligned_free(block); }

uint64_t xgr_system_entropy(void) {
  uint64_t bits = 0;
  return BCryptGenRandom(NULL, (PUCHAR)&bits, sizeof bits, BCRYPT_USE_SYSTEM_PREFERRED_RNG) == 0
             ? bits
             : (uint64_t)xgr_now() ^ (uint64_t)GetCurrentProcessId() << 40;
}

int xgr_system_process_id(void) { return (int)(GetCurrentProcessId() >> 1); }

void xgr_system_pause(void) { SwitchToThread(); }
