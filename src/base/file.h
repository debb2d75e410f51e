/* Whole input files in memory. No descriptor stays open, so any number of files can be held. */
#ifndef HOTCOLD_BASE_FILE_H
#define HOTCOLD_BASE_FILE_H

#include <sys/types.h>
#include <time.h>

#include "base/diag.h"

struct file {
    const char *path; /* for messages: as given, or "<stdin>" */
    struct bytes bytes;
    mode_t mode; /* permission bits; 0 unless it is a regular file */
    dev_t device;
    ino_t inode;
    struct timespec modified;
    bool is_mapped;
    bool is_stdin;
};

/* "-" is standard input. The contents last as long as the arena, even if the file is replaced meanwhile. */
const struct file *file_open(struct arena *arena, struct diag *diag, const char *path);

/* Whether it can be read twice, and without waiting. "-" is standard input here too. */
bool is_regular_file(const char *path);

static inline bool is_same_file(const struct file *a, const struct file *b)
{
    return a->device == b->device && a->inode == b->inode;
}

/* Whether the path still leads to the regular file that was read, unchanged. */
bool file_is_current(const struct file *file);

/* Takes `part` of the file out of resident memory. It can still be read afterwards. */
void file_evict(const struct file *file, struct bytes part);
/* For one pass through a large file: evicts, now and then, what lies before `offset`. `*evicted` starts at 0. */
void file_evict_behind(const struct file *file, size_t *evicted, size_t offset);

/* Appends all that is left to read from `fd`. On failure errno says why. */
bool read_to_end(int fd, struct buffer *out);

/* After a failed read (POLLIN) or write (POLLOUT): waits if need be, and says whether to try again. */
bool should_retry(int fd, short poll_events);

const char *path_basename(const char *path);
/* `name` as seen from the folder that holds `sibling`. */
const char *path_beside(struct arena *arena, const char *sibling, const char *name);
/* Absolute, and through no link. NULL, with errno set, if it leads nowhere. */
const char *real_path(struct arena *arena, const char *path);
/* The same, but `path` itself if it leads nowhere. */
const char *resolved_path(struct arena *arena, const char *path);

#endif
