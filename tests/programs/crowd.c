/* Calls `stride`, directly and through a pointer, a known number of times from many threads or processes at once. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

long run_steps(long turns);

#ifndef HOST
#ifdef BIG_TLS
__thread char own_room[1 << 20];
#endif

__attribute__((noinline)) long stride(long x)
{
    __asm__ volatile("");
    return x + 1;
}

__attribute__((noinline)) long other_stride(long x)
{
    return x + 2;
}

static long (*volatile const ways[])(long) = {stride, other_stride};

long run_steps(long turns)
{
    long sum = 0;
#ifdef BIG_TLS
    own_room[turns & 1023]++;
#endif
    for (long i = 0; i < turns; i++)
        sum += stride(i) + ways[i % 4 == 0](i);
    return sum;
}
#endif

#ifndef LIBRARY
enum { MOST_THREADS = 2000 };

static long turns;
static pthread_barrier_t all_there;

static void *work(void *unused)
{
    run_steps(turns / 2);
    pthread_barrier_wait(&all_there);
    run_steps(turns / 2);
    return unused;
}

static void run_threads(unsigned count)
{
    static pthread_t threads[MOST_THREADS];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    pthread_barrier_init(&all_there, NULL, count);
    for (unsigned i = 0; i < count; i++)
        if (pthread_create(&threads[i], &small, work, NULL))
            abort();
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void run_workers(unsigned count, pid_t (*divide)(void))
{
    for (unsigned i = 0; i < count; i++) {
        if (divide() == 0) {
            run_steps(turns);
            _exit(0);
        }
    }
    run_steps(turns);
    for (int status = 0; wait(&status) > 0;)
        if (status)
            abort();
}

#ifdef RAW_FORK
static pid_t raw_fork(void)
{
    return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}
#endif

/* Kills the process at any call that counting could want for a file. */
static void enter_sandbox(int may_open)
{
    const unsigned numbers[] = {
        SYS_fallocate,       SYS_mkdirat, SYS_ftruncate, SYS_kill,       SYS_gettid,
        SYS_get_robust_list, SYS_fchmod,  SYS_geteuid,   SYS_readlinkat, may_open ? SYS_flock : SYS_openat};
    struct sock_filter rules[32] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
    unsigned short count = 1;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        rules[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, numbers[i], 0, 1);
        rules[count++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS);
    }
    rules[count++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){count, rules}))
        abort();
}

/* crowd WAY COUNT TURNS [ARG...] */
int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    const char *way = argv[1];
    const unsigned count = (unsigned)strtoul(argv[2], NULL, 10);
    turns = strtol(argv[3], NULL, 10);
    if (strstr(way, "sandbox"))
        enter_sandbox(argc > 4);
    if (argc > 4)
        return execv(argv[4], argv + 4);
    if (strstr(way, "threads"))
        run_threads(count);
    if (strstr(way, "workers"))
        run_workers(count, fork);
#ifdef RAW_FORK
    if (strstr(way, "raw"))
        run_workers(count, raw_fork);
#endif
    for (unsigned i = 0; strstr(way, "in-turn") && i < count; i++) {
        run_threads(1);
        run_workers(1, fork);
    }
    return 0;
}
#endif
