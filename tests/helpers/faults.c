/*
 * Preloaded into hotcold, this makes its temporary files fail. FAULT is "full", "close", "rename", "short" or a
 * signal's number. The first FAULT_SKIP writes are spared.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static bool fault_is(const char *name)
{
    return strcmp(setting("FAULT"), name) == 0;
}

static bool is_temporary(int fd)
{
    char link[32];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/.hotcold-");
}

static int fail_with(int error)
{
    errno = error;
    return -1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved. */
ssize_t writev(int fd, const struct iovec *parts, int count)
{
    static atomic_long writes;
    if (!is_temporary(fd) || fault_is("close") || fault_is("rename") ||
        writes++ < strtol(setting("FAULT_SKIP"), NULL, 10))
        return syscall(SYS_writev, fd, parts, count);
    if (fault_is("short") && writes % 2)
        return fail_with(EINTR);
    const ssize_t written = write(fd, parts->iov_base, (parts->iov_len + 1) / 2);
    if (fault_is("short"))
        return written;
    if (fault_is("full"))
        return fail_with(ENOSPC);
    kill(getpid(), (int)strtol(setting("FAULT"), NULL, 10));
    sleep(60);
    return written;
}

int close(int fd)
{
    const bool fails = fault_is("close") && is_temporary(fd);
    const int result = (int)syscall(SYS_close, fd);
    return fails ? fail_with(EDQUOT) : result;
}

int rename(const char *from, const char *to)
{
    return fault_is("rename") && strstr(from, ".hotcold-") ? fail_with(EPERM) : renameat(AT_FDCWD, from, AT_FDCWD, to);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
