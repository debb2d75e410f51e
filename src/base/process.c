#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/file.h"

/* Standard output and error. One read can empty a Linux pipe of the default size. */
enum { STREAMS = 2, READ_SIZE = 64 << 10 };

struct capture {
    struct buffer *into;
    int ends[2]; /* of a pipe; -1 when closed */
};

static char **make_arguments(struct arena *arena, const struct string_vec *argv)
{
    char **list = ARENA_ARRAY(arena, char *, argv->len + 1);
    for (size_t i = 0; i < argv->len; i++)
        list[i] = arena_strdup(arena, argv->items[i]);
    return list;
}

static char **make_environment(struct arena *arena, const struct string_vec *settings)
{
    if (!settings)
        return environ;
    struct string_vec merged = {0};
    for (size_t i = 0; i < settings->len; i++)
        VEC_PUSH(arena, merged, settings->items[i]);
    for (char **entry = environ; *entry; entry++) {
        bool overridden = false;
        for (size_t i = 0; i < settings->len; i++)
            overridden |= strncmp(*entry, settings->items[i], strcspn(*entry, "=") + 1) == 0;
        if (!overridden)
            VEC_PUSH(arena, merged, *entry);
    }
    return make_arguments(arena, &merged);
}

/* Returns 0 or an errno value. */
static int start(struct child *child, const struct string_vec *argv, const struct process_options *options,
                 struct capture *captures)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = 0;
    if (options->no_input)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    for (int i = 0; options->streams && i <= STREAMS; i++)
        posix_spawn_file_actions_adddup2(&actions, options->streams[i], i);
    if (options->folder)
        posix_spawn_file_actions_addchdir_np(&actions, options->folder);
    for (int i = 0; i < STREAMS && !error; i++) {
        if (!captures[i].into)
            continue;
        if (pipe2(captures[i].ends, O_CLOEXEC) == 0)
            posix_spawn_file_actions_adddup2(&actions, captures[i].ends[1], STDOUT_FILENO + i);
        else
            error = errno;
    }

    sigset_t mask;
    sigset_t defaults;
    cleanup_child_signals(&mask, &defaults);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &mask);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    struct arena *scratch = arena_new();
    cleanup_lock();
    if (!error)
        error = posix_spawnp(&child->id, options->program ? options->program : argv->items[0], &actions, &attributes,
                             make_arguments(scratch, argv),
                             options->replaces_environment ? make_arguments(scratch, options->environment)
                                                           : make_environment(scratch, options->environment));
    if (!error)
        cleanup_add_child(child);
    cleanup_unlock();
    arena_free(scratch);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static void close_end(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Reads both pipes as they fill, since a child blocks when either is full. */
static void drain(struct capture *captures)
{
    for (int i = 0; i < STREAMS; i++)
        close_end(&captures[i].ends[1]);
    while (captures[0].ends[0] >= 0 || captures[1].ends[0] >= 0) {
        struct pollfd ready[STREAMS] = {{captures[0].ends[0], POLLIN, 0}, {captures[1].ends[0], POLLIN, 0}};
        poll(ready, STREAMS, -1);
        for (int i = 0; i < STREAMS; i++) {
            if (!ready[i].revents || !captures[i].into)
                continue;
            const ssize_t got = read(ready[i].fd, buffer_reserve(captures[i].into, READ_SIZE), READ_SIZE);
            if (got > 0)
                captures[i].into->len += (size_t)got;
            else if (got == 0 || errno != EINTR)
                close_end(&captures[i].ends[0]);
        }
    }
}

static int await(const struct child *child)
{
    /* Reap only under the lock, so that a signal is never passed to a process id that has been reused. */
    siginfo_t ended = {0};
    while (waitid(P_PID, (id_t)child->id, &ended, WEXITED | WNOWAIT) != 0 && errno == EINTR)
        continue;
    int status = 0;
    cleanup_lock();
    const bool reaped = waitpid(child->id, &status, 0) == child->id;
    cleanup_drop_child(child);
    cleanup_unlock();
    if (!reaped)
        return EXIT_CANNOT_RUN;
    return WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

int process_run(struct diag *diag, const struct string_vec *argv, const struct process_options *options)
{
    struct capture captures[STREAMS] = {{options->output, {-1, -1}}, {options->errors, {-1, -1}}};
    struct child child = {.takes_interrupts = options->survives_interrupt};
    const int error = start(&child, argv, options, captures);
    drain(captures);
    if (!error)
        return await(&child);
    diag_error(diag, "%s: cannot run: %s", argv->items[0], strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static bool is_executable(const char *path)
{
    return is_regular_file(path) && access(path, X_OK) == 0;
}

const char *find_program(struct arena *arena, const char *name)
{
    if (strchr(name, '/'))
        return is_executable(name) ? name : NULL;
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/usr/bin:/bin";; folders++) {
        const int len = (int)strcspn(folders, ":");
        const char *path = arena_printf(arena, "%.*s/%s", len ? len : 1, len ? folders : ".", name);
        if (is_executable(path))
            return path;
        folders += len;
        if (!*folders)
            return NULL;
    }
}
