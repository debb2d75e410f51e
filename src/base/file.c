#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/bounds.h"

/* Smaller files are quicker to read. Linux allows a process 65,530 mappings, and memory needs some of them. */
enum { MIN_MAPPED_SIZE = 32 << 10, MAX_MAPPED_FILES = 50000, READ_SIZE = 4 << 10 };
enum {
    FAULT_REACH = 64 << 10,   /* Linux's default fault-around size */
    EVICTION_STEP = 48 << 20, /* bounds resident memory, with few madvise calls */
};

struct mapped_file {
    void *address;
    size_t len;
};

static void unmap(void *argument)
{
    const struct mapped_file *mapping = argument;
    munmap(mapping->address, mapping->len);
}

static bool map_contents(struct arena *arena, int fd, size_t len, struct file *file)
{
    static atomic_uint attempts;
    if (attempts++ >= MAX_MAPPED_FILES)
        return false;
    void *address = mmap(NULL, len, PROT_READ, MAP_PRIVATE, fd, 0);
    if (address == MAP_FAILED)
        return false;
    struct mapped_file *mapping = ARENA_NEW(arena, struct mapped_file);
    *mapping = (struct mapped_file){address, len};
    arena_defer(arena, unmap, mapping);
    file->bytes = (struct bytes){address, len};
    file->is_mapped = true;
    return true;
}

bool should_retry(int fd, short poll_events)
{
    /* Another process that shares a pipe may have made it non-blocking. */
    if (errno != EAGAIN)
        return errno == EINTR;
    poll(&(struct pollfd){.fd = fd, .events = poll_events}, 1, -1);
    return true;
}

static bool read_up_to(int fd, struct buffer *out, uint64_t limit)
{
    while (out->len <= limit) {
        char *space = buffer_reserve(out, out->len < out->cap ? 1 : READ_SIZE);
        const ssize_t got = read(fd, space, out->cap - out->len);
        if (got == 0)
            return true;
        if (got > 0)
            out->len += (size_t)got;
        else if (!should_retry(fd, POLLIN))
            return false;
    }
    errno = EFBIG;
    return false;
}

bool read_to_end(int fd, struct buffer *out)
{
    return read_up_to(fd, out, MAX_EXPANDED_SIZE);
}

static bool load(struct arena *arena, int fd, struct file *file)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    file->modified = status.st_mtim;
    struct buffer contents = buffer_in(arena);
    if (S_ISREG(status.st_mode)) {
        const size_t len = (size_t)status.st_size;
        file->mode = status.st_mode & 07777;
        if (len >= MIN_MAPPED_SIZE && lseek(fd, 0, SEEK_CUR) == 0 && map_contents(arena, fd, len, file))
            return true;
        buffer_reserve(&contents, len);
    }
    /* A device such as /dev/zero never ends. */
    if (!read_up_to(fd, &contents, S_ISCHR(status.st_mode) ? FREE_EXPANSION_SIZE : MAX_EXPANDED_SIZE))
        return false;
    file->bytes = buffer_bytes(&contents);
    return true;
}

const struct file *file_open(struct arena *arena, struct diag *diag, const char *path)
{
    const bool is_stdin = strcmp(path, "-") == 0;
    struct file *file = ARENA_NEW(arena, struct file);
    *file = (struct file){.path = is_stdin ? "<stdin>" : path, .is_stdin = is_stdin};
    const int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    const bool loaded = fd >= 0 && load(arena, fd, file);
    if (!loaded)
        diag_error(diag, "%s: cannot read: %s", file->path, strerror(errno));
    if (!is_stdin && fd >= 0)
        close(fd);
    return loaded ? file : NULL;
}

bool is_regular_file(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool file_is_current(const struct file *file)
{
    struct stat now;
    return stat(file->path, &now) == 0 && now.st_dev == file->device && now.st_ino == file->inode &&
           (uint64_t)now.st_size == file->bytes.len && now.st_mtim.tv_sec == file->modified.tv_sec &&
           now.st_mtim.tv_nsec == file->modified.tv_nsec;
}

void file_evict(const struct file *file, struct bytes part)
{
    if (!file->is_mapped)
        return;
    /* Touching a page maps its neighbours too, even ones that were evicted before. */
    const size_t offset = (size_t)(part.data - file->bytes.data);
    const size_t start = offset < FAULT_REACH ? 0 : (offset / FAULT_REACH - 1) * FAULT_REACH;
    const size_t end = (size_t)min_u64(offset + part.len + FAULT_REACH, file->bytes.len);
    madvise((void *)(uintptr_t)(file->bytes.data + start), end - start, MADV_DONTNEED);
}

void file_evict_behind(const struct file *file, size_t *evicted, size_t offset)
{
    if (offset < *evicted + EVICTION_STEP)
        return;
    file_evict(file, bytes_part(file->bytes, *evicted, offset - *evicted));
    *evicted = offset;
}

const char *path_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_beside(struct arena *arena, const char *sibling, const char *name)
{
    const int folder_len = name[0] == '/' ? 0 : (int)(path_basename(sibling) - sibling);
    return arena_printf(arena, "%.*s%s", folder_len, sibling, name);
}

const char *real_path(struct arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    return realpath(path, resolved) ? arena_strdup(arena, resolved) : NULL;
}

const char *resolved_path(struct arena *arena, const char *path)
{
    const char *real = real_path(arena, path);
    return real ? real : path;
}
