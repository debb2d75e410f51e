#include "base/stopwatch.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

#include "base/vec.h"

/* A short run shows no progress line, which would only flicker. Five updates a second look continuous. */
enum { PATIENCE_SECONDS = 2, TICK_NANOSECONDS = 200000000, NANOSECONDS = 1000000000 };

struct stage {
    const char *name;
    double start;
    double cpu_start;
};

struct stopwatch {
    struct arena *arena;
    double start;
    VEC(struct stage) stages;
    pthread_t ticker;
    pthread_mutex_t lock;
    pthread_cond_t stop;
    const char *shown_stage; /* under the lock; NULL to show nothing */
    bool is_stopping;        /* under the lock */
};

static double seconds_on(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / (double)NANOSECONDS;
}

static double now(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

static void *tick(void *argument)
{
    struct stopwatch *watch = argument;
    pthread_mutex_lock(&watch->lock);
    while (!watch->is_stopping) {
        const double elapsed = now() - watch->start;
        if (watch->shown_stage && elapsed >= (double)PATIENCE_SECONDS) {
            char line[80];
            snprintf(line, sizeof line, "hotcold: %s... %.0f s", watch->shown_stage, elapsed);
            diag_status_line(line);
        }
        struct timespec wake;
        clock_gettime(CLOCK_REALTIME, &wake);
        wake.tv_sec += (wake.tv_nsec + TICK_NANOSECONDS) / NANOSECONDS;
        wake.tv_nsec = (wake.tv_nsec + TICK_NANOSECONDS) % NANOSECONDS;
        pthread_cond_timedwait(&watch->stop, &watch->lock, &wake);
    }
    pthread_mutex_unlock(&watch->lock);
    return NULL;
}

static void stop_ticker(void *argument)
{
    struct stopwatch *watch = argument;
    pthread_mutex_lock(&watch->lock);
    watch->is_stopping = true;
    pthread_cond_signal(&watch->stop);
    pthread_mutex_unlock(&watch->lock);
    pthread_join(watch->ticker, NULL);
    diag_status_line(NULL);
}

struct stopwatch *stopwatch_start(struct arena *arena, bool show_progress)
{
    struct stopwatch *watch = ARENA_NEW(arena, struct stopwatch);
    watch->arena = arena;
    watch->start = now();
    pthread_mutex_init(&watch->lock, NULL);
    pthread_cond_init(&watch->stop, NULL);
    if (show_progress && pthread_create(&watch->ticker, NULL, tick, watch) == 0)
        arena_defer(arena, stop_ticker, watch);
    return watch;
}

static void begin_stage(struct stopwatch *watch, const char *name, bool is_shown)
{
    if (!watch)
        return;
    VEC_PUSH(watch->arena, watch->stages, (struct stage){name, now(), seconds_on(CLOCK_PROCESS_CPUTIME_ID)});
    pthread_mutex_lock(&watch->lock);
    watch->shown_stage = is_shown ? name : NULL;
    if (!is_shown)
        diag_status_line(NULL);
    pthread_mutex_unlock(&watch->lock);
}

void stopwatch_stage(struct stopwatch *watch, const char *name)
{
    begin_stage(watch, name, true);
}

void stopwatch_silent_stage(struct stopwatch *watch, const char *name)
{
    begin_stage(watch, name, false);
}

void stopwatch_report(struct stopwatch *watch, const struct diag *diag)
{
    struct diag loud = *diag;
    loud.quiet = false;
    begin_stage(watch, "total", false);
    const struct stage *stages = watch->stages.items;
    for (size_t i = 0; i < watch->stages.len; i++) {
        const bool is_total = i + 1 == watch->stages.len;
        const struct stage from = is_total ? (struct stage){.start = watch->start} : stages[i];
        const struct stage to = stages[is_total ? i : i + 1];
        diag_note(&loud, "time: %8.3f s  %-32s %8.3f s of CPU", to.start - from.start, stages[i].name,
                  to.cpu_start - from.cpu_start);
    }
    struct rusage usage;
    if (getrusage(RUSAGE_SELF, &usage) == 0)
        diag_note(&loud, "peak memory: %ld MiB", (usage.ru_maxrss + 1023) / 1024);
}
