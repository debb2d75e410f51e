#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "base/arith.h"
#include "base/vec.h"

/* Enough for MAX_NESTING_DEPTH recursive calls, whatever the C library's default is. */
enum { STACK_SIZE = 8 << 20 };
/* Lets the table of workers sit on the stack. */
enum { MAX_THREADS = 256 };

struct pool {
    task_function *run;
    void *context;
    size_t count;
    const struct diag *parent;
    struct diag *diags; /* one for each task */
    atomic_size_t next;
    atomic_bool failed;
};

struct worker {
    struct pool *pool;
    struct arena *arena;
    pthread_t thread;
};

static void *work(void *argument)
{
    const struct worker *worker = argument;
    struct pool *pool = worker->pool;
    for (size_t index = pool->next++; index < pool->count; index = pool->next++) {
        pool->diags[index] = diag_holding(pool->parent, worker->arena);
        const struct task task = {index, worker->arena, &pool->diags[index]};
        if (!pool->run(pool->context, &task))
            pool->failed = true;
    }
    return NULL;
}

bool parallel_for(struct arena *arena, struct diag *diag, size_t jobs, size_t count, task_function *run, void *context)
{
    struct pool pool = {.run = run, .context = context, .count = count, .parent = diag};
    pool.diags = ARENA_ARRAY(arena, struct diag, count);
    struct worker workers[MAX_THREADS];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);

    /* A thread that cannot be started only makes the run slower. */
    size_t started = 0;
    while (started + 1 < jobs && started + 1 < count && started < MAX_THREADS) {
        workers[started] = (struct worker){.pool = &pool, .arena = arena_new_child(arena)};
        if (pthread_create(&workers[started].thread, &attributes, work, &workers[started]) != 0)
            break;
        started++;
    }
    pthread_attr_destroy(&attributes);
    work(&(struct worker){.pool = &pool, .arena = arena});
    for (size_t i = 0; i < started; i++)
        pthread_join(workers[i].thread, NULL);

    for (size_t i = 0; i < count; i++)
        diag_release(diag, &pool.diags[i]);
    return !pool.failed;
}

struct steps {
    step_function *const *items;
    void *context;
};

static bool take_step(void *context, const struct task *task)
{
    const struct steps *steps = context;
    steps->items[task->index](steps->context, task->arena);
    return true;
}

void parallel_steps(struct arena *arena, size_t jobs, step_function *const *steps, size_t count, void *context)
{
    parallel_for(arena, &(struct diag){0}, jobs, count, take_step, &(struct steps){steps, context});
}

struct range_loop {
    struct ranges ranges;
    range_function *run;
    void *context;
};

static bool take_range(void *context, const struct task *task)
{
    const struct range_loop *loop = context;
    const size_t first = task->index * loop->ranges.per_range;
    const size_t end = (size_t)min_u64(first + loop->ranges.per_range, loop->ranges.total);
    loop->run(loop->context, &(struct index_range){task->index, first, end, task->arena});
    return true;
}

void parallel_ranges(struct arena *arena, size_t jobs, struct ranges ranges, range_function *run, void *context)
{
    parallel_for(arena, &(struct diag){0}, jobs, range_count(ranges), take_range,
                 &(struct range_loop){ranges, run, context});
}

size_t available_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

size_t affordable_jobs(uint64_t wanted)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        wanted = min_u64(wanted, max_u64(files.rlim_cur / 4, 1));
    return (size_t)min_u64(wanted, MAX_THREADS);
}
