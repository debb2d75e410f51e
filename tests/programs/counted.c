/* Ends in the way that its argument names, having called `tick` a known number of times. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICKS = 1000, THREADS = 4, CHILDREN = 3 };

static volatile int sink;
static jmp_buf way_out;

__attribute__((noinline)) void tick(int turn)
{
    if (turn % 4 == 0)
        sink += turn;
}

static void *ticks(void *unused)
{
    for (int i = 0; i < TICKS; i++)
        tick(i);
    return unused;
}

__attribute__((noinline)) void leave(int turn)
{
    tick(turn);
    if (turn % 2)
        longjmp(way_out, 1);
}

static void run_threads(void)
{
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, ticks, NULL);
        pthread_join(thread, NULL);
    }
}

static void run_children(void)
{
    for (int i = 0; i < CHILDREN; i++) {
        if (fork() == 0) {
            ticks(NULL);
            _exit(0);
        }
        wait(NULL);
    }
}

static void run_plugins(char **paths)
{
#ifndef STATIC
    for (; *paths; paths++) {
        void *plugin = dlopen(*paths, RTLD_NOW);
        int (*entry)(int) = NULL;
        *(void **)&entry = plugin ? dlsym(plugin, "plugin_entry") : NULL;
        if (!entry)
            abort();
        for (int i = 0; i < TICKS; i++)
            sink += entry(i);
        dlclose(plugin);
    }
#endif
}

static void serve(void)
{
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) {
        ticks(NULL);
        puts("done");
        fflush(stdout);
    }
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    ticks(NULL);
    if (strcmp(way, "threads") == 0)
        run_threads();
    else if (strcmp(way, "fork") == 0)
        run_children();
    else if (strcmp(way, "exec") == 0)
        execl(argv[0], argv[0], (char *)NULL);
    else if (strcmp(way, "dlopen") == 0)
        run_plugins(argv + 2);
    else if (strcmp(way, "_exit") == 0)
        _exit(0);
    else if (strcmp(way, "crash") == 0)
        raise(SIGSEGV);
    else if (strcmp(way, "kill") == 0)
        raise(SIGKILL);
    else if (strcmp(way, "serve") == 0)
        serve();
    for (volatile int i = 0; strcmp(way, "longjmp") == 0 && i < TICKS; i++)
        if (!setjmp(way_out))
            leave(i);
    return 0;
}
