/*
 * The library that `hotcold optimise` preloads into a build. A compiler driver or linker that is about to link becomes
 * hotcold. Every other process notes which of the build's files it reads and writes. Whatever fails here, the process
 * goes on as it would have. These functions may run after vfork or in a signal handler, so they take nothing from
 * malloc.
 */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tool/optimise/events.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PROCESS_SETTING PROCESS_VARIABLE "="

enum { NUMBER_SIZE = 32 };

static char library[PATH_MAX];
static char store[PATH_MAX];
static char process_setting[] = PROCESS_SETTING NO_PROCESS;
static char *const process = process_setting + sizeof PROCESS_SETTING - 1;
static struct timespec started;
static bool is_watched;

/* The C library's own. A constructor that runs before ours may already need it. */
#define NEXT(name)                                              \
    __extension__({                                             \
        static __typeof__(name) *next;                          \
        if (!next)                                              \
            next = (__typeof__(name) *)dlsym(RTLD_NEXT, #name); \
        next;                                                   \
    })

struct words {
    const char *const *items;
    size_t len;
};

static size_t length_of(char *const *list)
{
    size_t len = 0;
    while (list && list[len])
        len++;
    return len;
}

static bool join(char path[PATH_MAX], const char *folder, const char *name)
{
    return (size_t)snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

/* In one write, so that processes do not mix their events. */
static void tell(enum event_kind kind, const struct words *lists, size_t list_count)
{
    size_t size = (size_t)NUMBER_SIZE + sizeof process_setting;
    size_t count = 2;
    for (size_t i = 0; i < list_count; i++)
        for (size_t k = 0; k < lists[i].len; k++, count++)
            size += strlen(lists[i].items[k]) + 1;
    char path[PATH_MAX];
    char *text = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (text == MAP_FAILED)
        return;
    char *end = text + snprintf(text, size, "%zu%c%c%c%s", count, 0, (char)kind, 0, process) + 1;
    for (size_t i = 0; i < list_count; i++)
        for (size_t k = 0; k < lists[i].len; k++)
            end = stpcpy(end, lists[i].items[k]) + 1;
    const int fd =
        join(path, store, EVENTS_NAME) ? (int)syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (fd >= 0) {
        (void)!write(fd, text, (size_t)(end - text));
        close(fd);
    }
    munmap(text, size);
}

static void read_link(char path[PATH_MAX], const char *link)
{
    const ssize_t len = readlink(link, path, PATH_MAX - 1);
    path[len < 0 ? 0 : len] = '\0';
}

static void path_of(char path[PATH_MAX], int fd)
{
    char link[NUMBER_SIZE];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    read_link(path, fd == AT_FDCWD ? "/proc/self/cwd" : link);
}

static bool is_fresh(const struct stat *status)
{
    return status->st_ctim.tv_sec != started.tv_sec ? status->st_ctim.tv_sec > started.tv_sec
                                                    : status->st_ctim.tv_nsec >= started.tv_nsec;
}

static int opened(int fd)
{
    const int error = errno;
    struct stat status;
    if (is_watched && fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        const int flags = fcntl(fd, F_GETFL);
        const bool reads = status.st_size > 0 && is_fresh(&status) && !(flags & O_PATH);
        const bool writes = (flags & O_ACCMODE) != O_RDONLY;
        char path[PATH_MAX];
        const struct words words = {(const char *[]){path}, 1};
        if (reads || writes)
            path_of(path, fd);
        if (reads)
            tell(EVENT_READ, &words, 1);
        if (writes)
            tell(EVENT_WRITE, &words, 1);
    }
    errno = error;
    return fd;
}

static FILE *opened_stream(FILE *stream)
{
    if (stream)
        opened(fileno(stream));
    return stream;
}

/* With the symbolic links in its folder resolved, as /proc gives the path of an open file. */
static bool resolve(char path[PATH_MAX], int folder, const char *name)
{
    char part[PATH_MAX];
    size_t len = strnlen(name, PATH_MAX - 1);
    while (len > 1 && name[len - 1] == '/')
        len--;
    memcpy(part, name, len);
    part[len] = '\0';
    char *slash = strrchr(part, '/');
    if (slash)
        *slash = '\0';
    const int fd = (int)syscall(SYS_openat, folder, !slash ? "." : slash == part ? "/" : part, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return false;
    char parent[PATH_MAX];
    path_of(parent, fd);
    close(fd);
    return join(path, strcmp(parent, "/") == 0 ? "" : parent, slash ? slash + 1 : part);
}

static int renamed(enum event_kind kind, int result, int old_folder, const char *old, int new_folder, const char *new)
{
    const int error = errno;
    char from[PATH_MAX];
    char to[PATH_MAX];
    if (is_watched && result == 0 && resolve(from, old_folder, old) && resolve(to, new_folder, new))
        tell(kind, &(struct words){(const char *[]){from, to}, 2}, 1);
    errno = error;
    return result;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-*,cert-dcl*): the C library's names */
#define WITH_MODE(call)                                                                                   \
    va_list rest;                                                                                         \
    va_start(rest, flags);                                                                                \
    const mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0; \
    va_end(rest);                                                                                         \
    return opened(call)

/* Each has a twin for large files, and some have one for _FORTIFY_SOURCE. */
#define OPENERS(SIZE)                                                     \
    int __open##SIZE##_2(const char *path, int flags);                    \
    int __openat##SIZE##_2(int folder, const char *path, int flags);      \
    int open##SIZE(const char *path, int flags, ...)                      \
    {                                                                     \
        WITH_MODE(NEXT(open##SIZE)(path, flags, mode));                   \
    }                                                                     \
    int openat##SIZE(int folder, const char *path, int flags, ...)        \
    {                                                                     \
        WITH_MODE(NEXT(openat##SIZE)(folder, path, flags, mode));         \
    }                                                                     \
    int __open##SIZE##_2(const char *path, int flags)                     \
    {                                                                     \
        return opened(NEXT(__open##SIZE##_2)(path, flags));               \
    }                                                                     \
    int __openat##SIZE##_2(int folder, const char *path, int flags)       \
    {                                                                     \
        return opened(NEXT(__openat##SIZE##_2)(folder, path, flags));     \
    }                                                                     \
    int creat##SIZE(const char *path, mode_t mode)                        \
    {                                                                     \
        return opened(NEXT(creat##SIZE)(path, mode));                     \
    }                                                                     \
    FILE *fopen##SIZE(const char *path, const char *mode)                 \
    {                                                                     \
        return opened_stream(NEXT(fopen##SIZE)(path, mode));              \
    }                                                                     \
    FILE *freopen##SIZE(const char *path, const char *mode, FILE *stream) \
    {                                                                     \
        return opened_stream(NEXT(freopen##SIZE)(path, mode, stream));    \
    }

OPENERS()
OPENERS(64)

int rename(const char *old, const char *new)
{
    return renamed(EVENT_MOVE, NEXT(rename)(old, new), AT_FDCWD, old, AT_FDCWD, new);
}

int renameat(int old_folder, const char *old, int new_folder, const char *new)
{
    return renamed(EVENT_MOVE, NEXT(renameat)(old_folder, old, new_folder, new), old_folder, old, new_folder, new);
}

int renameat2(int old_folder, const char *old, int new_folder, const char *new, unsigned flags)
{
    return renamed(EVENT_MOVE, NEXT(renameat2)(old_folder, old, new_folder, new, flags), old_folder, old, new_folder,
                   new);
}

int link(const char *old, const char *new)
{
    return renamed(EVENT_NAME, NEXT(link)(old, new), AT_FDCWD, old, AT_FDCWD, new);
}

int linkat(int old_folder, const char *old, int new_folder, const char *new, int flags)
{
    return renamed(EVENT_NAME, NEXT(linkat)(old_folder, old, new_folder, new, flags), old_folder, old, new_folder, new);
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *setting_in(char *const *environment, const char *prefix)
{
    for (size_t i = 0; environment && environment[i]; i++)
        if (starts_with(environment[i], prefix))
            return environment[i] + strlen(prefix);
    return "";
}

/* A build may clear the environment, or preload something of its own. */
static char *const *with_preload(char *const *environment, char **room, char *setting)
{
    if (!is_watched)
        return environment;
    const char *others = setting_in(environment, PRELOAD_SETTING);
    stpcpy(stpcpy(setting, PRELOAD_SETTING), others);
    if (!strstr(others, library))
        stpcpy(stpcpy(strchr(setting, '\0'), *others ? ":" : ""), library);
    size_t len = 0;
    for (size_t i = 0; environment && environment[i]; i++)
        if (!starts_with(environment[i], PRELOAD_SETTING) && !starts_with(environment[i], PROCESS_SETTING))
            room[len++] = environment[i];
    room[len++] = setting;
    room[len++] = process_setting;
    room[len] = NULL;
    return room;
}

#define WITH_PRELOAD(environment, call)                                                                           \
    char **room = alloca((length_of(environment) + 3) * sizeof *room);                                            \
    char *setting = alloca(sizeof PRELOAD_SETTING + strlen(setting_in(environment, PRELOAD_SETTING)) + PATH_MAX); \
    char *const *kept = with_preload(environment, room, setting);                                                 \
    return call

int execve(const char *path, char *const argv[], char *const environment[])
{
    WITH_PRELOAD(environment, NEXT(execve)(path, argv, kept));
}

int execvpe(const char *name, char *const argv[], char *const environment[])
{
    WITH_PRELOAD(environment, NEXT(execvpe)(name, argv, kept));
}

int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

int execvp(const char *name, char *const argv[])
{
    return execvpe(name, argv, environ);
}

int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const argv[], char *const environment[])
{
    WITH_PRELOAD(environment, NEXT(posix_spawn)(child, path, actions, attributes, argv, kept));
}

int posix_spawnp(pid_t *child, const char *name, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const argv[], char *const environment[])
{
    WITH_PRELOAD(environment, NEXT(posix_spawnp)(child, name, actions, attributes, argv, kept));
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-*,cert-dcl*) */

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* A name may have a target before it, and a version after. */
static bool is_one_of(const char *name, const char *const *tools, size_t count)
{
    static const char *const forms[] = {"%s", "*-%s", "%s-[0-9]*", "*-%s-[0-9]*"};
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; strstr(name, tools[i]) && k < COUNT(forms); k++) {
            char pattern[NUMBER_SIZE];
            const char *hole = strchr(forms[k], '%');
            snprintf(pattern, sizeof pattern, "%.*s%s%s", (int)(hole - forms[k]), forms[k], tools[i], hole + 2);
            if (fnmatch(pattern, name, 0) == 0)
                return true;
        }
    }
    return false;
}

/* Only to save time: hotcold knows the rest. */
static bool stops_short(char *const *argv)
{
    static const char *const options[] = {"-c", "-E", "-S", "-cc1", "-cc1as", "-###", "--version"};
    for (char *const *word = argv + 1; *word; word++)
        for (size_t i = 0; i < COUNT(options); i++)
            if (strcmp(*word, options[i]) == 0 && strcmp(word[-1], "-Xlinker") != 0)
                return true;
    return false;
}

/* From here on, neither this process nor those that it starts are watched. */
static void leave(char **environment)
{
    is_watched = false;
    char **kept = environment;
    for (char **setting = environment; *setting; setting++) {
        char *ours = starts_with(*setting, PRELOAD_SETTING) ? strstr(*setting, library) : NULL;
        if (ours) {
            const char *rest = ours + strlen(library);
            ours -= ours[-1] != '=';
            memmove(ours, rest, strlen(rest) + 1);
        }
        if (!starts_with(*setting, PROCESS_SETTING) && strcmp(*setting, PRELOAD_SETTING) != 0)
            *kept++ = *setting;
    }
    for (; *kept; kept++)
        *kept = NULL;
}

/* It is run again by the path that it was started by, from which a driver takes its language and its folders. */
static void hand_over(const char *folder, char **argv, char **environment)
{
    char hotcold[PATH_MAX];
    const char *own[] = {"hotcold", SEEN_LINK_WORD, store, process, (const char *)getauxval(AT_EXECFN)};
    const size_t count = length_of(argv);
    char **words = alloca((COUNT(own) + count) * sizeof *words);
    memcpy(words, own, sizeof own);
    memcpy(words + COUNT(own), argv + 1, count * sizeof *argv);
    leave(environment);
    if (join(hotcold, folder, PRELOAD_HOTCOLD))
        execve(hotcold, words, environment);
}

static void tell_start(const char *parent, char **argv, char **environment)
{
    char folder[PATH_MAX];
    char input[PATH_MAX];
    char output[PATH_MAX];
    char offset[NUMBER_SIZE];
    char count[NUMBER_SIZE];
    char program[PATH_MAX];
    struct stat status;
    path_of(folder, AT_FDCWD);
    path_of(input, STDIN_FILENO);
    path_of(output, STDOUT_FILENO);
    read_link(program, "/proc/self/exe");
    snprintf(offset, sizeof offset, "%jd", fstat(STDOUT_FILENO, &status) == 0 ? (intmax_t)status.st_size : 0);
    snprintf(count, sizeof count, "%zu", length_of(argv));
    const char *fields[] = {parent, program, folder, input, output, offset, count};
    const struct words lists[] = {{fields, COUNT(fields)},
                                  {(const char *const *)argv, length_of(argv)},
                                  {(const char *const *)environment, length_of(environment)}};
    tell(EVENT_START, lists, COUNT(lists));
}

static bool find_store(char folder[PATH_MAX])
{
    Dl_info self;
    char path[PATH_MAX];
    struct stat status;
    if (!dladdr(library, &self) || (size_t)snprintf(library, PATH_MAX, "%s", self.dli_fname) >= PATH_MAX)
        return false;
    snprintf(folder, PATH_MAX, "%.*s", (int)(base_name(library) - library - 1), library);
    if (join(path, folder, PRELOAD_STORE))
        read_link(store, path);
    if (!*store || !join(path, store, STARTED_NAME) || stat(path, &status) != 0)
        return false;
    started = status.st_mtim;
    return true;
}

/* In place, since a shell has its own pointer to the list. */
static void take_number(char parent[sizeof NO_PROCESS], char **environment)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(process, sizeof NO_PROCESS, "%016jx%08x%08x", (uintmax_t)now.tv_sec, (unsigned)now.tv_nsec,
             (unsigned)getpid());
    snprintf(parent, sizeof NO_PROCESS, "%s", setting_in(environment, PROCESS_SETTING));
    for (char **setting = environment; *setting; setting++)
        if (starts_with(*setting, PROCESS_SETTING))
            *setting = process_setting;
}

__attribute__((constructor)) static void watch(int argc, char **argv, char **environment)
{
    static const char *const drivers[] = {"gcc", "g++", "clang", "clang++", "gfortran", "gdc", "gccgo", "flang"};
    static const char *const linkers[] = {"ld", "ld.bfd", "ld.gold", "ld.lld", "lld", "ld.mold", "mold"};
    static const char *const compilers[] = {"as", "cc1", "cc1plus", "f951", "collect2", "rustc", "ccache", "sccache"};
    const int error = errno;
    char folder[PATH_MAX];
    char parent[sizeof NO_PROCESS];
    char program[PATH_MAX];
    is_watched = argc > 0 && find_store(folder);
    if (!is_watched) {
        errno = error;
        return;
    }
    take_number(parent, environment);
    read_link(program, "/proc/self/exe");
    const char *name = base_name(program);
    const char *first = argc > 1 ? argv[1] : "";
    const bool is_driver = is_one_of(name, drivers, COUNT(drivers));
    const bool is_linker = is_one_of(name, linkers, COUNT(linkers)) && !strstr(first, "-run");
    if (is_driver || is_linker || is_one_of(name, compilers, COUNT(compilers)))
        tell(EVENT_COMPILER, &(struct words){(const char *[]){parent}, 1}, 1);
    else
        tell_start(parent, argv, environment);
    if ((is_driver && !stops_short(argv)) || is_linker)
        hand_over(folder, argv, environment);
    if ((strcmp(name, "hotcold") == 0 && strcmp(first, "link") == 0) ||
        (strcmp(name, "hotcold-cc") == 0 && *setting_in(environment, "HOTCOLD_OPTIONS="))) {
        tell(EVENT_OWN_LINK, NULL, 0);
        leave(environment);
    }
    errno = error;
}
