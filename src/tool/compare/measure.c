#include "tool/compare/measure.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/process.h"

static int open_counter(uint32_t type, uint64_t config)
{
    struct perf_event_attr event = {.type = type,
                                    .size = sizeof event,
                                    .config = config,
                                    .disabled = 1,
                                    .inherit = 1,
                                    .enable_on_exec = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    return (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static void close_meter(void *argument)
{
    const struct meter *meter = argument;
    for (size_t i = 0; i < METRIC_COUNT; i++)
        if (meter->counters[i] >= 0)
            close(meter->counters[i]);
}

struct meter *meter_open(struct arena *arena)
{
    enum { READ_MISSES = PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_MISS << 16 };
    struct meter *meter = ARENA_NEW(arena, struct meter);
    for (size_t i = 0; i < METRIC_COUNT; i++)
        meter->counters[i] = -1;
    meter->counters[METRIC_ITLB_MISSES] = open_counter(PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_ITLB | READ_MISSES);
    meter->counters[METRIC_L1I_MISSES] = open_counter(PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_L1I | READ_MISSES);
    meter->counters[METRIC_BRANCH_MISSES] = open_counter(PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES);
    arena_defer(arena, close_meter, meter);
    return meter;
}

static void add_readings(const struct meter *meter, double sign, double values[METRIC_COUNT])
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    values[METRIC_WALL_TIME] += sign * ((double)now.tv_sec + (double)now.tv_nsec / 1e9);
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        uint64_t count = 0;
        if (meter->counters[i] >= 0 && read(meter->counters[i], &count, sizeof count) == sizeof count)
            values[i] += sign * (double)count;
    }
}

static bool redirect(int fd, const char *path, int flags)
{
    const int opened = open(path, flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return opened >= 0 && dup2(opened, fd) == fd;
}

/* Only a file can give every run the same input. */
static void become(const struct string_vec *argv, const char *output, const char *errors)
{
    struct stat input;
    const bool has_input =
        fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode) && lseek(STDIN_FILENO, 0, SEEK_SET) == 0;
    sigset_t mask;
    sigset_t defaults;
    cleanup_child_signals(&mask, &defaults);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&defaults, number) == 1)
            signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    if ((has_input || redirect(STDIN_FILENO, "/dev/null", O_RDONLY)) &&
        redirect(STDOUT_FILENO, output, O_WRONLY | O_CREAT | O_TRUNC) &&
        redirect(STDERR_FILENO, errors, O_WRONLY | O_CREAT | O_TRUNC))
        execvp(argv->items[0], (char *const *)(uintptr_t)argv->items);
    _exit(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static double seconds_in(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

/* A child of posix_spawn would count all of our memory in its peak. */
int measure_run(const struct meter *meter, const struct string_vec *argv, const char *output, const char *errors,
                double values[METRIC_COUNT])
{
    enum { BLOCK_SIZE = 512, KIB = 1024 };
    memset(values, 0, METRIC_COUNT * sizeof *values);
    unlink(output);
    add_readings(meter, -1, values);
    cleanup_lock();
    struct child child = {fork()};
    if (child.id == 0)
        become(argv, output, errors);
    if (child.id > 0)
        cleanup_add_child(&child);
    cleanup_unlock();
    int status = 0;
    struct rusage usage = {0};
    const bool has_ended = child.id > 0 && wait4(child.id, &status, 0, &usage) == child.id;
    add_readings(meter, 1, values);
    cleanup_lock();
    cleanup_drop_child(&child);
    cleanup_unlock();
    values[METRIC_CPU_TIME] = seconds_in(usage.ru_utime) + seconds_in(usage.ru_stime);
    values[METRIC_PEAK_MEMORY] = (double)usage.ru_maxrss * (double)KIB;
    values[METRIC_PAGE_FAULTS] = (double)(usage.ru_minflt + usage.ru_majflt);
    values[METRIC_BYTES_READ] = (double)usage.ru_inblock * (double)BLOCK_SIZE;
    return !has_ended            ? EXIT_CANNOT_RUN
           : WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status)
                                 : WEXITSTATUS(status);
}
