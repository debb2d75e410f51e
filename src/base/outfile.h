/* Output that is never seen half-written: it goes to a temporary file, which then takes the target's name. */
#ifndef HOTCOLD_BASE_OUTFILE_H
#define HOTCOLD_BASE_OUTFILE_H

#include <sys/types.h>

#include "base/diag.h"

struct outfile;

/*
 * NULL or "-" is standard output; devices and pipes are written directly. A symbolic link is followed. The file gets
 * `mode` if that is not 0, else the mode of the file that it replaces. Freeing the arena discards an uncommitted file.
 */
struct outfile *outfile_open(struct arena *arena, struct diag *diag, const char *path, mode_t mode);
/* A failure is remembered, and reported by outfile_close. */
void outfile_write(struct outfile *out, struct bytes bytes);
void outfile_write_runs(struct outfile *out, const struct bytes *runs, size_t count);
bool outfile_close(struct outfile *out, struct diag *diag);
/* Puts closed files in place, skipping NULL entries. No signal but SIGKILL can stop this partway. */
bool outfile_commit(struct outfile *const *outs, size_t count, struct diag *diag);

/* All of the above for one file. */
bool write_output(struct diag *diag, const char *path, struct bytes contents);
/*
 * The same, for a file that a build can make again. Its space is reserved first, which is quicker, but ext4 then no
 * longer starts writing it to disk when it replaces another.
 */
bool write_build_product(struct diag *diag, const char *path, struct bytes contents);

/* A new file with the same contents, mode and time takes the place of `to`, even if that is a symbolic link. */
bool copy_file(struct diag *diag, const char *from, const char *to);

/* Whether `path` is a regular file or nothing yet, and so can be replaced by a rename. */
bool is_replaceable(const char *path);

/* Makes a private folder beside `sibling`, and registers it for cleanup. NULL, with no message, if it cannot. */
struct temporary *temporary_folder_beside(struct arena *arena, const char *sibling, const char **path);

/* Like mkdir -p. */
bool make_folder(struct diag *diag, const char *path);

#endif
