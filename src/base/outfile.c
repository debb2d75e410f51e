#include "base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/file.h"

enum {
    MAX_LINK_HOPS = 40,    /* Linux's own limit on symbolic links */
    MAX_NAME_TRIES = 1000, /* only bounds the loop; a temporary name is seldom taken */
    RUNS_PER_WRITE = 256,  /* within IOV_MAX, and small enough for the stack */
};

struct outfile {
    const char *label;
    const char *target; /* with symbolic links resolved */
    const char *temporary_path;
    struct temporary *temporary; /* NULL if written directly, or once committed */
    int fd;
    int error;
};

/* The file that `path` leads to, whether or not it exists yet. */
static const char *follow_links(struct arena *arena, const char *path)
{
    char destination[PATH_MAX];
    for (int hop = 0; hop < MAX_LINK_HOPS; hop++) {
        const ssize_t len = readlink(path, destination, sizeof destination - 1);
        if (len < 0)
            return path;
        destination[len] = '\0';
        path = path_beside(arena, path, destination);
    }
    errno = ELOOP;
    return NULL;
}

static void discard(void *argument)
{
    struct outfile *out = argument;
    if (out->fd >= 0)
        close(out->fd);
    cleanup_lock();
    if (out->temporary)
        cleanup_remove_now(out->temporary);
    cleanup_unlock();
}

/* Beside the target, since a rename cannot cross file systems. */
static const char *next_temporary_path(struct arena *arena, const char *target)
{
    static atomic_uint serial;
    return path_beside(arena, target, arena_printf(arena, ".hotcold-%ld-%u.tmp", (long)getpid(), serial++));
}

/* Not mkstemp, which ignores the umask. */
static void create_temporary(struct arena *arena, struct outfile *out)
{
    cleanup_lock();
    for (int try = 0; try < MAX_NAME_TRIES; try++) {
        out->temporary_path = next_temporary_path(arena, out->target);
        out->fd = open(out->temporary_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (out->fd >= 0 || errno != EEXIST)
            break;
    }
    if (out->fd >= 0)
        out->temporary = cleanup_add(out->temporary_path);
    cleanup_unlock();
}

/* The descriptor that `path` stands for, or -1. Replacing the file behind it would undo the shell's `>>`. */
static int descriptor_named(const char *path)
{
    if (!path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    uint64_t number = 0;
    const bool is_listed = str_starts_with(str_of(path), "/dev/fd/") || str_starts_with(str_of(path), "/proc/self/fd/");
    return is_listed && parse_decimal(str_of(path_basename(path)), &number) && number <= INT_MAX ? (int)number : -1;
}

static void open_path(struct arena *arena, struct outfile *out, const char *path, mode_t mode)
{
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        out->fd = open(path, O_WRONLY | O_CLOEXEC);
        return;
    }
    out->target = follow_links(arena, path);
    if (out->target)
        create_temporary(arena, out);
    if (out->fd < 0)
        return;
    /* Only root can give a file away, and some file systems have no modes: neither is a reason to fail. */
    if (exists && fchown(out->fd, old.st_uid, old.st_gid) != 0)
        (void)!fchown(out->fd, (uid_t)-1, old.st_gid);
    if (mode || exists)
        fchmod(out->fd, mode ? mode : old.st_mode & 07777);
}

struct outfile *outfile_open(struct arena *arena, struct diag *diag, const char *path, mode_t mode)
{
    struct outfile *out = ARENA_NEW(arena, struct outfile);
    const int descriptor = descriptor_named(path);
    *out = (struct outfile){.label = descriptor == STDOUT_FILENO ? "standard output" : path, .fd = -1};
    arena_defer(arena, discard, out);
    if (descriptor >= 0)
        out->fd = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    else
        open_path(arena, out, path, mode);
    if (out->fd >= 0)
        return out;
    diag_error(diag, "%s: cannot write: %s", out->label, strerror(errno));
    return NULL;
}

void outfile_write_runs(struct outfile *out, const struct bytes *runs, size_t count)
{
    for (size_t done = 0; count && !out->error;) { /* `done` bytes of the first run are written */
        struct iovec parts[RUNS_PER_WRITE];
        int used = 0;
        for (size_t skip = done; used < RUNS_PER_WRITE && (size_t)used < count; used++, skip = 0)
            parts[used] = (struct iovec){(void *)((uintptr_t)runs[used].data + skip), runs[used].len - skip};
        const ssize_t written = writev(out->fd, parts, used);
        if (written >= 0)
            done += (size_t)written;
        else if (!should_retry(out->fd, POLLOUT))
            out->error = errno;
        for (; count && done >= runs->len; runs++, count--)
            done -= runs->len;
    }
}

void outfile_write(struct outfile *out, struct bytes bytes)
{
    outfile_write_runs(out, &bytes, 1);
}

bool outfile_close(struct outfile *out, struct diag *diag)
{
    if (close(out->fd) != 0 && !out->error)
        out->error = errno;
    out->fd = -1;
    /* A reader that has seen enough, such as head, needs no message. */
    if (out->error && out->error != EPIPE)
        diag_error(diag, "%s: cannot write: %s", out->label, strerror(out->error));
    return !out->error;
}

bool outfile_commit(struct outfile *const *outs, size_t count, struct diag *diag)
{
    bool ok = true;
    cleanup_lock();
    for (size_t i = 0; i < count && ok; i++) {
        struct outfile *out = outs[i];
        if (!out || !out->temporary)
            continue;
        if (rename(out->temporary_path, out->target) == 0) {
            cleanup_forget(out->temporary);
            out->temporary = NULL;
        } else {
            ok = diag_error(diag, "%s: cannot replace: %s", out->label, strerror(errno));
        }
    }
    cleanup_unlock();
    return ok;
}

enum allocation { AS_WRITTEN, IN_ADVANCE };

static bool write_whole(struct diag *diag, const char *path, struct bytes contents, enum allocation allocation)
{
    diag_status_line(NULL);
    struct arena *scratch = arena_new();
    struct outfile *out = outfile_open(scratch, diag, path, 0);
    /* If this fails for a reason that matters, so does the write. */
    if (out && out->temporary && allocation == IN_ADVANCE)
        (void)!fallocate(out->fd, 0, 0, (off_t)contents.len);
    if (out)
        outfile_write(out, contents);
    const bool ok = out && outfile_close(out, diag) && outfile_commit(&out, 1, diag);
    arena_free(scratch);
    return ok;
}

bool write_output(struct diag *diag, const char *path, struct bytes contents)
{
    return write_whole(diag, path, contents, AS_WRITTEN);
}

bool write_build_product(struct diag *diag, const char *path, struct bytes contents)
{
    return write_whole(diag, path, contents, IN_ADVANCE);
}

bool is_replaceable(const char *path)
{
    struct stat status;
    return descriptor_named(path) < 0 && (stat(path, &status) != 0 || S_ISREG(status.st_mode));
}

struct temporary *temporary_folder_beside(struct arena *arena, const char *sibling, const char **path)
{
    struct temporary *folder = NULL;
    cleanup_lock();
    for (int try = 0; try < MAX_NAME_TRIES && !folder; try++) {
        *path = next_temporary_path(arena, sibling);
        if (mkdir(*path, S_IRWXU) == 0)
            folder = cleanup_add(*path);
        else if (errno != EEXIST)
            break;
    }
    cleanup_unlock();
    return folder;
}

bool make_folder(struct diag *diag, const char *path)
{
    struct arena *scratch = arena_new();
    int error = 0;
    for (size_t end = 1; end <= strlen(path); end++)
        if (path[end] == '/' || !path[end])
            error = mkdir(arena_strndup(scratch, path, end), 0777) == 0 ? 0 : errno;
    arena_free(scratch);
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return true;
    return diag_error(diag, "%s: cannot make this folder: %s", path, strerror(error == EEXIST ? ENOTDIR : error));
}

bool copy_file(struct diag *diag, const char *from, const char *to)
{
    struct arena *arena = arena_new();
    const struct file *file = file_open(arena, diag, from);
    struct stat status;
    if (file && lstat(to, &status) == 0 && S_ISLNK(status.st_mode))
        unlink(to);
    struct outfile *out = file ? outfile_open(arena, diag, to, file->mode) : NULL;
    if (out)
        outfile_write(out, file->bytes);
    const bool ok = out && outfile_close(out, diag) && outfile_commit(&out, 1, diag);
    if (ok)
        utimensat(AT_FDCWD, to, (const struct timespec[]){file->modified, file->modified}, 0);
    arena_free(arena);
    return ok;
}
