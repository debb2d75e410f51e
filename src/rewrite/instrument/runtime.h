/*
 * The runtime of an instrumented program. It is no part of hotcold's own code: its files are compiled as one for each
 * machine, once for programs and once for libraries, and `link --instrument` adds the object to the link.
 *
 * A function finds its counters through its entry in a directory, and each thread has a directory of its own. An entry
 * starts empty, and is filled from the thread's set in a shared mapping of the counts file. So no two threads share a
 * counter, and the kernel keeps the counts however the process ends.
 *
 * It must not change errno or a vector register, be counted, or need a C library, so it makes its own system calls.
 * Nearly all come before main, since a program may later forbid them.
 */
#ifndef HOTCOLD_REWRITE_INSTRUMENT_RUNTIME_H
#define HOTCOLD_REWRITE_INSTRUMENT_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>

#include "profile/counters/interface.h"
#include "rewrite/instrument/runtime_x86_64.h"

#define HIDDEN __attribute__((visibility("hidden")))
#define WEAK __attribute__((weak))
#define PRIVATE(name) __asm__(RUNTIME_PREFIX #name)
#define LOAD(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define SWAP_IF(place, seen, value) \
    __atomic_compare_exchange_n(place, seen, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

/* The machine's assembly reads the first four members. */
struct thread {
    uintptr_t pointer;      /* the thread pointer, which no two living threads share; 0 if the record is free */
    const uint32_t *holder; /* of its set */
    uintptr_t distance;     /* from the first directory to its own */
    uint32_t check;         /* its ID, exclusive-or `pointer` */
    uint32_t set;           /* plus 1: the set that its directory was filled from */
};

/* Memory that nodes are made in. Offsets count from `base`. */
struct pool {
    char *base;
    uint32_t *used;
    uint32_t start;
    uint32_t reserved; /* beyond here, a write could find the disk full */
    uint32_t end;
};

/* What one process knows. It is never unmapped, since the kernel's lists of robust mutexes lead into the file. */
struct home {
    uint64_t birth; /* of the file */
    uint64_t id;
    struct pool pool;
    uintptr_t robust_head; /* from the thread pointer; 0 if the C library's list is not understood */
    uint64_t id_space;
    long process;
    bool is_confined;
    uint32_t most_threads;
    struct threads *threads;
    char *directories;
};

/* fork leaves this, and the directories, zeroed. */
struct threads {
    uint32_t count;
    uint32_t patience; /* how many calls go by before a thread with no set looks for one again */
    struct thread items[];
};

/* glibc's, as the kernel knows it, and the two words before it. */
struct robust_head {
    uint32_t thread_id;
    uint64_t *last;
    uint64_t *first;
    long futex_offset;
    void *pending;
};

enum { ROBUST_OFFSET = -(long)offsetof(struct counter_set, robust[1]) };

extern HIDDEN uint64_t *directory[] __asm__(DIRECTORY_SYMBOL);
extern HIDDEN const struct description_header description __asm__(DESCRIPTION_SYMBOL);
extern HIDDEN const struct function_size function_sizes[] __asm__(SIZES_SYMBOL);
extern HIDDEN struct home *home PRIVATE(home); /* NULL unless it is counting into a file */
extern HIDDEN uintptr_t code_span PRIVATE(code_span);

/* runtime_sets.c */
HIDDEN bool can_write_to(const char *start, uint64_t size) PRIVATE(can_write_to);
HIDDEN void begin_counting(struct home *found) PRIVATE(begin_counting);
HIDDEN void forget_threads(void) PRIVATE(forget_threads);
/* The machine's assembly calls these when it has missed. `entry_end` is NULL except at a function's entry. */
HIDDEN uint64_t *fill_entry(uint64_t **entry, const char *entry_end) PRIVATE(fill_entry);
HIDDEN void count_target(struct target_node *root, uint32_t place) PRIVATE(count_target);

/*
 * A program keeps the distance to each thread's directory in a thread-local variable. A library cannot: the quick kind
 * would make dlopen fail once the loader's small reserve is used up. It looks the thread pointer up in a table.
 */
#ifdef FOR_LIBRARY
enum { HINT_BITS = 12 };
#define HINT_FACTOR 0x61c88647
extern HIDDEN struct thread *hints[1 << HINT_BITS] PRIVATE(hints);
#else
extern HIDDEN _Thread_local uintptr_t own_distance PRIVATE(own_distance) __attribute__((tls_model("local-exec")));
#endif

#endif
