#include "memory/model_file.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "core/numbers.h"
#include "core/os/system.h"
#include "kernels/arrays/checksum.h"

enum { CHUNK = 4096, CHUNKS_BETWEEN_DROPS = 512 };

/* What becomes of a chunk. A positive state is the id of the process that is fetching it. */
enum { UNUSED = 0, IN_FILE = -1, IN_MEMORY = -2 };

struct xgr_model_file {
  xgr_allocator allocator;
  xgr_bytes bytes;
  bool owns_bytes;
  bool is_mapped; /* The bytes are the original's or the copy's. */
  bool is_leased;
  xgr_file original, copy;
  atomic_int* states;  /* One for each chunk. NULL if all the bytes stay readable. */
  uint64_t* checksums; /* One for each chunk, set for those that are left in the file. NULL if none is. */
  xgr_digest digest;   /* None until it is known. */
  char path[];
};

static size_t chunk_count(const xgr_model_file* file) { return xgr_divide_up(file->bytes.size, CHUNK); }

static xgr_bytes chunks_at(const xgr_model_file* file, size_t begin, size_t end) {
  return (xgr_bytes){file->bytes.data + begin * CHUNK, xgr_min_size(end * CHUNK, file->bytes.size) - begin * CHUNK};
}

typedef struct chunk_range {
  size_t begin, end;
} chunk_range;

static chunk_range chunks_of(const xgr_model_file* file, xgr_bytes part) {
  const size_t offset = (uintptr_t)part.data - (uintptr_t)file->bytes.data;
  return file->states != NULL && part.size > 0 && xgr_range_fits(offset, part.size, file->bytes.size)
             ? (chunk_range){offset / CHUNK, xgr_divide_up(offset + part.size, CHUNK)}
             : (chunk_range){0, 0};
}

static xgr_status create(const char* path, xgr_allocator allocator, xgr_model_file** out_file, xgr_error* error) {
  xgr_model_file* file = *out_file = xgr_allocate(allocator, 1, sizeof *file + strlen(path) + 1);
  if (file == NULL) {
    return xgr_out_of_memory(error);
  }
  file->allocator = allocator;
  memcpy(file->path, path, strlen(path) + 1);
  return XGR_OK;
}

xgr_status xgr_model_file_borrow(xgr_bytes bytes, xgr_allocator allocator, xgr_model_file** out_file,
                                 xgr_error* error) {
  XGR_TRY(create("", allocator, out_file, error));
  (*out_file)->bytes = bytes;
  return XGR_OK;
}

static xgr_status check_unchanged(const xgr_model_file* file, xgr_error* error) {
  return xgr_file_seems_unchanged(&file->original)
             ? XGR_OK
             : xgr_fail(error, XGR_IO_ERROR, "%s changed while it was being loaded", file->path);
}

/* What is read from a copy, or under a lease that no one has asked for, is sure to be the original. */
static xgr_status check_reading(const xgr_model_file* file, bool was_read, xgr_error* error) {
  const bool is_sure = file->copy.is_open || (file->is_leased && xgr_file_lease_is_unchallenged(&file->original));
  XGR_TRY(is_sure ? XGR_OK : check_unchanged(file, error));
  return was_read ? XGR_OK : xgr_fail(error, XGR_IO_ERROR, "cannot read %s", file->path);
}

static xgr_status lack_addresses(const xgr_model_file* file, xgr_error* error) {
  return xgr_fail(error, XGR_IO_ERROR, "cannot map the %zu bytes of %s", file->original.size, file->path);
}

static xgr_status track_chunks(xgr_model_file* file, xgr_error* error) {
  file->states = xgr_allocate(file->allocator, chunk_count(file), sizeof *file->states);
  return file->states != NULL ? XGR_OK : xgr_out_of_memory(error);
}

static xgr_status map_guarded(xgr_model_file* file, const xgr_file* source, xgr_error* error) {
  XGR_TRY(check_unchanged(file, error));
  file->is_mapped = xgr_file_map_open(source, &file->bytes);
  return file->is_mapped ? track_chunks(file, error) : lack_addresses(file, error);
}

static xgr_status read_whole(xgr_model_file* file, xgr_error* error) {
  if (!xgr_system_map_zeros(file->original.size, &file->bytes)) {
    return lack_addresses(file, error);
  }
  XGR_TRY(check_reading(file, xgr_file_read(&file->original, 0, file->bytes.size, (void*)file->bytes.data), error));
  return track_chunks(file, error);
}

static xgr_status take_bytes(xgr_model_file* file, xgr_file_guard guard, xgr_error* error) {
  file->owns_bytes = true;
  if (guard == XGR_GUARD_NOTHING) {
    file->is_mapped = xgr_file_map_open(&file->original, &file->bytes);
    return file->is_mapped ? XGR_OK : read_whole(file, error);
  }
  file->is_leased = guard == XGR_GUARD_BY_LEASE && xgr_file_begin_lease(&file->original);
  if (file->is_leased) {
    return map_guarded(file, &file->original, error);
  }
  return xgr_file_copy_aside(&file->original, &file->copy) ? map_guarded(file, &file->copy, error)
                                                           : read_whole(file, error);
}

xgr_status xgr_model_file_open(const char* path, xgr_file_guard guard, xgr_allocator allocator,
                               xgr_model_file** out_file, xgr_error* error) {
  XGR_TRY(create(path, allocator, out_file, error));
  XGR_TRY(xgr_file_open(path, &(*out_file)->original, error));
  return take_bytes(*out_file, guard, error);
}

/* A lease would be the caller's descriptor's too. */
xgr_status xgr_model_file_open_part(const xgr_file_part* part, xgr_file_guard guard, xgr_allocator allocator,
                                    xgr_model_file** out_file, xgr_error* error) {
  char name[32];
  (void)snprintf(name, sizeof name, "descriptor %d", part->descriptor);
  XGR_TRY(create(name, allocator, out_file, error));
  xgr_file* file = &(*out_file)->original;
  XGR_TRY(xgr_file_duplicate(part->descriptor, name, file, error));
  if (part->offset > file->whole_size || part->size > file->whole_size - part->offset) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s has %" PRIu64 " bytes, and so not %zu from %" PRIu64 " on", name,
                    file->whole_size, part->size, part->offset);
  }
  file->start = part->offset;
  file->size = part->size;
  return take_bytes(*out_file, guard == XGR_GUARD_BY_LEASE ? XGR_GUARD_BY_COPY : guard, error);
}

static void end_lease(xgr_model_file* file) {
  if (file->is_leased) {
    xgr_file_end_lease(&file->original);
  }
  file->is_leased = false;
}

void xgr_model_file_destroy(xgr_model_file* file) {
  if (file == NULL) {
    return;
  }
  xgr_file_unmap(file->owns_bytes ? file->bytes : (xgr_bytes){0});
  end_lease(file);
  xgr_file_close(&file->original);
  xgr_file_close(&file->copy);
  xgr_free(file->allocator, file->states);
  xgr_free(file->allocator, file->checksums);
  xgr_free(file->allocator, file);
}

xgr_bytes xgr_model_file_bytes(const xgr_model_file* file) { return file->bytes; }

void xgr_model_file_keep(xgr_model_file* file, xgr_bytes part, bool is_read_sparsely) {
  const chunk_range range = chunks_of(file, part);
  for (size_t i = range.begin; i < range.end; i++) {
    const bool stays = is_read_sparsely && file->states[i] != IN_MEMORY;
    atomic_store_explicit(&file->states[i], stays ? IN_FILE : IN_MEMORY, memory_order_relaxed);
  }
}

static void drop_pages(const xgr_model_file* file) {
  xgr_system_drop_pages(file->is_mapped ? file->bytes : (xgr_bytes){0});
}

void xgr_model_file_relax(xgr_model_file* file) {
  drop_pages(file);
  if (file->is_leased && !xgr_file_lease_is_unchallenged(&file->original) &&
      xgr_file_copy_aside(&file->original, &file->copy)) {
    if (xgr_file_seems_unchanged(&file->original) && xgr_file_map_open(&file->copy, &file->bytes)) {
      end_lease(file);
    } else {
      xgr_file_close(&file->copy);
    }
  }
}

static uint64_t checksum_of(const xgr_model_file* file, size_t chunk) {
  if (chunk % CHUNKS_BETWEEN_DROPS == 0) {
    drop_pages(file);
  }
  const xgr_bytes bytes = chunks_at(file, chunk, chunk + 1);
  return xgr_checksum(bytes.data, bytes.size);
}

xgr_digest xgr_model_file_digest(const xgr_model_file* file) {
  xgr_digest digest = file->digest;
  for (size_t i = 0; xgr_digest_is_none(file->digest) && i < chunk_count(file); i++) {
    const bool is_known = file->checksums != NULL && file->states[i] == IN_FILE;
    xgr_digest_add_int(&digest, (int64_t)(is_known ? file->checksums[i] : checksum_of(file, i)));
  }
  return digest;
}

static xgr_status take_checksums(xgr_model_file* file, xgr_error* error) {
  for (size_t i = 0; i < chunk_count(file); i++) {
    if (file->states[i] != IN_FILE) {
      continue;
    }
    if (file->checksums == NULL &&
        (file->checksums = xgr_allocate(file->allocator, chunk_count(file), sizeof *file->checksums)) == NULL) {
      return xgr_out_of_memory(error);
    }
    file->checksums[i] = checksum_of(file, i);
  }
  return XGR_OK;
}

static bool read_kept_chunks(const xgr_model_file* file, const xgr_file* source) {
  for (size_t begin = 0, end = 0; begin < chunk_count(file); begin = ++end) {
    while (end < chunk_count(file) && file->states[end] == IN_MEMORY) {
      end++;
    }
    const xgr_bytes run = chunks_at(file, begin, end);
    xgr_system_prefer_huge_pages((void*)run.data, run.size);
    if (!xgr_file_read(source, begin * CHUNK, run.size, (void*)run.data)) {
      return false;
    }
  }
  return true;
}

static xgr_status leave_mapping(xgr_model_file* file, bool needs_digest, xgr_error* error) {
  XGR_TRY(take_checksums(file, error));
  file->digest = needs_digest ? xgr_model_file_digest(file) : file->digest;
  file->is_mapped = false;
  if (!xgr_system_map_zeros(file->bytes.size, &file->bytes)) {
    return lack_addresses(file, error);
  }
  return check_reading(file, read_kept_chunks(file, file->copy.is_open ? &file->copy : &file->original), error);
}

/* For a file that was read whole. */
static void drop_unused_chunks(xgr_model_file* file, bool needs_digest) {
  file->digest = needs_digest ? xgr_model_file_digest(file) : file->digest;
  for (size_t begin = 0, end = 0; begin < chunk_count(file); begin = ++end) {
    while (end < chunk_count(file) && file->states[end] == UNUSED) {
      end++;
    }
    xgr_system_drop_pages(chunks_at(file, begin, end));
  }
}

xgr_status xgr_model_file_seal(xgr_model_file* file, bool needs_digest, xgr_error* error) {
  xgr_model_file_relax(file);
  if (file->states != NULL && file->is_mapped) {
    XGR_TRY(leave_mapping(file, needs_digest, error));
  } else if (file->states != NULL) {
    drop_unused_chunks(file, needs_digest);
  }
  end_lease(file);
  xgr_file_close(&file->copy);
  if (file->checksums == NULL) {
    xgr_file_close(&file->original);
    xgr_free(file->allocator, file->states);
    file->states = NULL;
  }
  return XGR_OK;
}

/* Waits for another thread that is fetching the chunk, but not for one that a fork has left behind. */
static bool fetch_chunk(xgr_model_file* file, size_t chunk) {
  for (int state; (state = atomic_load(&file->states[chunk])) != IN_MEMORY;) {
    const int process = xgr_system_process_id();
    if (state == process) {
      xgr_system_pause();
    } else if (atomic_compare_exchange_strong(&file->states[chunk], &state, process)) {
      const xgr_bytes bytes = chunks_at(file, chunk, chunk + 1);
      const bool is_sound = xgr_file_read(&file->original, chunk * CHUNK, bytes.size, (void*)bytes.data) &&
                            xgr_checksum(bytes.data, bytes.size) == file->checksums[chunk];
      atomic_store(&file->states[chunk], is_sound ? IN_MEMORY : IN_FILE);
      return is_sound;
    }
  }
  return true;
}

xgr_status xgr_model_file_fetch(xgr_model_file* file, xgr_bytes part, xgr_error* error) {
  const chunk_range range = chunks_of(file, part);
  if (range.begin < range.end && atomic_load(&file->states[(range.begin + range.end) / 2]) == IN_FILE) {
    xgr_system_prefer_huge_pages((void*)part.data, part.size);
  }
  for (size_t i = range.begin; i < range.end; i++) {
    if (!fetch_chunk(file, i)) {
      return xgr_fail(error, XGR_IO_ERROR,
                      "%s has changed since it was loaded, and no longer has the rows of a table; load it again",
                      file->path);
    }
  }
  return XGR_OK;
}
