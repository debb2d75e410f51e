#include "base/cleanup.h"

#include <errno.h>
#include <ftw.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/status.h"
#include "base/vec.h"

enum {
    WATCHER_STACK_SIZE = 256 << 10, /* the thread only removes files, so it need not reserve the usual 8 MiB */
    OPEN_FOLDERS = 8,               /* descriptors that nftw may hold; our temporary folders are shallow */
    CHILD_POLLS = 500,              /* five seconds in all for a signalled child to end */
    POLL_NANOSECONDS = 10000000,
    CHILD_LIST_SIZE = 4096,
    DECIMAL = 10,
};

struct temporary {
    struct temporary *previous;
    struct temporary *next;
    const char *destination; /* NULL, or in the same allocation */
    void (*undo)(const char *path);
    char path[];
};

/* Signals belong to the process, so this state does too. The lock is recursive, since exit() may run under it. */
static pthread_mutex_t lock;
static pthread_once_t lock_once = PTHREAD_ONCE_INIT;
static struct temporary *temporaries;
static struct child *children;
static sigset_t fatal_signals;
static sigset_t original_mask;
static sigset_t ignored_by_us;

static void make_lock(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

void cleanup_lock(void)
{
    pthread_once(&lock_once, make_lock);
    pthread_mutex_lock(&lock);
}

void cleanup_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

struct temporary *cleanup_add_move(const char *path, const char *destination)
{
    const size_t size = strlen(path) + 1;
    const size_t destination_size = destination ? strlen(destination) + 1 : 0;
    struct temporary *temporary = calloc(1, sizeof *temporary + size + destination_size);
    if (!temporary) {
        remove(path);
        out_of_memory();
    }
    memcpy(temporary->path, path, size);
    if (destination)
        temporary->destination = memcpy(temporary->path + size, destination, destination_size);
    temporary->next = temporaries;
    if (temporaries)
        temporaries->previous = temporary;
    temporaries = temporary;
    return temporary;
}

struct temporary *cleanup_add(const char *path)
{
    return cleanup_add_move(path, NULL);
}

struct temporary *cleanup_add_call(const char *path, void (*undo)(const char *path))
{
    struct temporary *temporary = cleanup_add(path);
    temporary->undo = undo;
    return temporary;
}

void cleanup_forget(struct temporary *temporary)
{
    if (temporary == temporaries)
        temporaries = temporary->next;
    else
        temporary->previous->next = temporary->next;
    if (temporary->next)
        temporary->next->previous = temporary->previous;
    free(temporary);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    remove(path);
    return 0;
}

void remove_tree(const char *path)
{
    if (remove(path) != 0)
        nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

void cleanup_remove_now(struct temporary *temporary)
{
    if (temporary->undo)
        temporary->undo(temporary->path);
    else if (temporary->destination)
        rename(temporary->path, temporary->destination);
    else
        remove_tree(temporary->path);
    cleanup_forget(temporary);
}

static void remove_all(void)
{
    cleanup_lock();
    while (temporaries)
        cleanup_remove_now(temporaries);
    cleanup_unlock();
}

void cleanup_add_child(struct child *child)
{
    child->next = children;
    children = child;
}

void cleanup_drop_child(const struct child *child)
{
    struct child **place = &children;
    while (*place && *place != child)
        place = &(*place)->next;
    if (*place)
        *place = child->next;
}

void cleanup_child_signals(sigset_t *mask, sigset_t *defaults)
{
    *mask = original_mask;
    *defaults = ignored_by_us;
}

/* Linux gives orphans to the main thread. Without this list they are only awaited. */
static void signal_orphans(int signal_number)
{
    char text[CHILD_LIST_SIZE];
    snprintf(text, sizeof text, "/proc/self/task/%ld/children", (long)getpid());
    FILE *list = fopen(text, "re");
    if (!list)
        return;
    char *end = NULL;
    /* NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): /proc does not block */
    for (char *next = fgets(text, sizeof text, list); next; next = end) {
        const long child = strtol(next, &end, DECIMAL);
        /* A number with no blank after it has been cut short. */
        if (child <= 0 || *end != ' ')
            break;
        kill((pid_t)child, signal_number);
    }
    fclose(list);
}

/* A compiler driver dies without telling its linker, which would go on to write the output. So that is adopted. */
static void stop_children(int signal_number)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1L);
    for (const struct child *child = children; child; child = child->next)
        kill(child->id, signal_number);
    for (int poll = 0; poll < CHILD_POLLS; poll++) {
        const pid_t ended = waitpid(-1, NULL, WNOHANG);
        if (ended < 0)
            return;
        if (ended > 0)
            signal_orphans(signal_number);
        else
            nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
    }
}

/* Returns holding the lock. */
static int await_fatal_signal(void)
{
    for (;;) {
        siginfo_t info;
        if (sigwaitinfo(&fatal_signals, &info) < 0)
            continue;
        cleanup_lock();
        if (!children || !children->takes_interrupts || (info.si_signo != SIGINT && info.si_signo != SIGTERM))
            return info.si_signo;
        /* What the terminal sends, the child has had already. */
        if (info.si_code != SI_KERNEL)
            kill(children->id, info.si_signo);
        cleanup_unlock();
    }
}

/* A thread rather than a handler, so that it can take the lock and walk folders. */
static void *await_signal(void *unused)
{
    (void)unused;
    const int signal_number = await_fatal_signal();
    if (children)
        stop_children(signal_number);
    remove_all();
    diag_status_line(NULL);
    pthread_sigmask(SIG_UNBLOCK, &fatal_signals, NULL);
    raise(signal_number);
    _exit(STATUS_ERROR);
}

/* Reading a mapped file that another process has cut short. That raises the signal at once, and never within
 * the allocator, so the handler may call what it likes. */
static void on_bus_error(int signal_number)
{
    static const char message[] = "hotcold: error: an input file shrank while it was being read\n";
    (void)signal_number;
    cleanup_lock();
    remove_all();
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(STATUS_ERROR);
}

static bool is_ignored(int signal_number)
{
    struct sigaction action;
    return sigaction(signal_number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void cleanup_install(void)
{
    atexit(remove_all);
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_bus_error}, NULL);

    /* Ignored, these become write errors that can be reported. */
    static const int write_signals[] = {SIGPIPE, SIGXFSZ};
    sigemptyset(&ignored_by_us);
    for (size_t i = 0; i < COUNT_OF(write_signals); i++)
        if (signal(write_signals[i], SIG_IGN) != SIG_IGN)
            sigaddset(&ignored_by_us, write_signals[i]);

    static const int stop_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};
    sigemptyset(&fatal_signals);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        if (!is_ignored(stop_signals[i]))
            sigaddset(&fatal_signals, stop_signals[i]);
    pthread_sigmask(SIG_BLOCK, &fatal_signals, &original_mask);

    pthread_t watcher;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WATCHER_STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    if (pthread_create(&watcher, &attributes, await_signal, NULL) != 0)
        pthread_sigmask(SIG_SETMASK, &original_mask, NULL);
    pthread_attr_destroy(&attributes);
}

static void remove_folder(void *temporary)
{
    cleanup_lock();
    cleanup_remove_now(temporary);
    cleanup_unlock();
}

const char *lasting_temporary_folder(struct arena *arena, struct diag *diag, struct temporary **temporary)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent)
        parent = "/tmp";
    char *path = arena_printf(arena, "%s/hotcold-XXXXXX", parent);
    cleanup_lock();
    const bool made = mkdtemp(path) != NULL;
    if (made)
        *temporary = cleanup_add(path);
    else
        diag_error(diag, "%s: cannot make a temporary folder: %s; set TMPDIR to a writable folder", parent,
                   strerror(errno));
    cleanup_unlock();
    return made ? path : NULL;
}

const char *temporary_folder(struct arena *arena, struct diag *diag)
{
    struct temporary *temporary = NULL;
    const char *path = lasting_temporary_folder(arena, diag, &temporary);
    if (path)
        arena_defer(arena, remove_folder, temporary);
    return path;
}
