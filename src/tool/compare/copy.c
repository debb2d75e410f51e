#include "tool/compare/copy.h"

#include <assert.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"

/* Links all that `folder` holds but `kept`. A folder that cannot be listed stays empty. */
static bool mirror_folder(const char *root, const char *folder, struct str kept)
{
    struct arena *arena = arena_new();
    bool ok = mkdir(arena_printf(arena, "%s%s", root, folder), S_IRWXU) == 0;
    DIR *listing = ok ? opendir(folder) : NULL;
    for (const struct dirent *entry; ok && listing && (entry = readdir(listing));) {
        if (str_is(kept, entry->d_name) || strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        const char *target = arena_printf(arena, "%s%s", folder, entry->d_name);
        ok = symlink(target, arena_printf(arena, "%s%s", root, target)) == 0;
    }
    const int error = errno;
    if (listing)
        closedir(listing);
    arena_free(arena);
    errno = error;
    return ok;
}

bool place_copy(struct program_copy *copy, struct arena *arena, struct diag *diag, const char *program,
                const char *root)
{
    const char *found = is_regular_file(program) ? program : find_program(arena, program);
    assert(program);
    const char *resolved = real_path(arena, found ? found : program);
    if (!resolved)
        return diag_error(diag, "%s: cannot open: %s", program, strerror(errno));
    if (!is_regular_file(resolved))
        return diag_error(diag, "%s: this is not a file that could be run", program);
    for (const char *slash = resolved; slash; slash = strchr(slash + 1, '/'))
        if (!mirror_folder(root, arena_strndup(arena, resolved, (size_t)(slash - resolved) + 1),
                           (struct str){slash + 1, strcspn(slash + 1, "/")}))
            return diag_error(diag, "%s: cannot make a place for a copy of %s: %s", root, program, strerror(errno));
    *copy = (struct program_copy){program, resolved, arena_printf(arena, "%s%s", root, resolved)};
    /* A program may go by the name of the link that it was called through. */
    const char *folder = arena_strndup(arena, copy->path, (size_t)(path_basename(copy->path) - copy->path));
    const char *alias = arena_printf(arena, "%s%s", folder, path_basename(program));
    copy->command = copy->path;
    if (strcmp(alias, copy->path) != 0 && (unlink(alias) == 0 || errno == ENOENT) && symlink(copy->path, alias) == 0)
        copy->command = alias;
    return true;
}

bool renew_copy(const struct program_copy *copy, struct diag *diag)
{
    struct stat status;
    /* The kernel would hand the old copy's pages straight back, so that is held until the new one has its own. */
    const int old = open(copy->path, O_RDONLY | O_CLOEXEC);
    unlink(copy->path);
    const int from = open(copy->original, O_RDONLY | O_CLOEXEC);
    const int to = from >= 0 && fstat(from, &status) == 0
                       ? open(copy->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & S_IRWXU)
                       : -1;
    ssize_t sent = to < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(to, from, NULL, INT_MAX);
    if (sent < 0)
        diag_error(diag, "%s: cannot copy it to %s: %s", copy->label, copy->path, strerror(errno));
    if (old >= 0)
        close(old);
    if (from >= 0)
        close(from);
    if (to >= 0)
        close(to);
    return sent == 0;
}

bool evict_copy(const struct program_copy *copy, struct diag *diag)
{
    struct statfs system;
    if (statfs(copy->path, &system) == 0 && (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC))
        return diag_error(
            diag,
            "%s: this copy is on a file system in memory, so --cold cannot evict it; set TMPDIR to a folder on a disk",
            copy->path);
    const int fd = open(copy->path, O_RDONLY | O_CLOEXEC);
    const int error = fd < 0 || fdatasync(fd) != 0 ? errno : posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    if (fd >= 0)
        close(fd);
    return !error || diag_error(diag, "%s: cannot evict it from the page cache: %s", copy->path, strerror(error));
}
