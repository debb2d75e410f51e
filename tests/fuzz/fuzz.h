/* Each harness here includes this and defines fuzz(). scripts/fuzz builds and runs them. */
#ifndef HOTCOLD_TESTS_FUZZ_H
#define HOTCOLD_TESTS_FUZZ_H

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/diag.h"

/* The arena is freed afterwards. The diag keeps its messages in diag->held. */
static void fuzz(struct arena *arena, struct diag *diag, struct bytes input);

/* A property that must hold for every input. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

_Noreturn static inline void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
    abort();
}

static inline void fuzz_close(void *fd)
{
    close(*(const int *)fd);
}

/* For code that wants a path: a file in memory that lasts as long as the arena. */
static inline const char *fuzz_file(struct arena *arena, struct bytes contents)
{
    int *fd = ARENA_NEW(arena, int);
    *fd = memfd_create("fuzz", MFD_CLOEXEC);
    REQUIRE(*fd >= 0 && write(*fd, contents.data, contents.len) == (ssize_t)contents.len);
    arena_defer(arena, fuzz_close, fd);
    return arena_printf(arena, "/proc/self/fd/%d", *fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena *arena = arena_new();
    struct diag diag = diag_holding(&(struct diag){0}, arena);
    fuzz(arena, &diag, (struct bytes){data, size});
    arena_free(arena);
    return 0;
}

#endif
