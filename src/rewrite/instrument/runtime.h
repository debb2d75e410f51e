/*
 * The runtime of an instrumented program. It is no part of hotcold's own code: its files are compiled as one for each
 * machine, once for programs and once for libraries, and `link --instrument` adds the object to the link.
 *
 * Each thread borrows a set of counters in a shared mapping of the counts file, and its snippets add the distance to
 * that set to the addresses that they name. So no two threads share a counter, and the kernel keeps the counts however
 * the process ends. A function's entry in the set is filled once the disk is known to have room for its slots.
 *
 * It must not change errno or a vector register, be counted, or need a C library, so it makes its own system calls.
 * Nearly all come before main, since a program may later forbid them.
 */
#ifndef HOTCOLD_REWRITE_INSTRUMENT_RUNTIME_H
#define HOTCOLD_REWRITE_INSTRUMENT_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>

#include "profile/counters/interface.h"

#ifdef __aarch64__
#include "rewrite/instrument/runtime_aarch64.h"
#else
#include "rewrite/instrument/runtime_x86_64.h"
#endif

#define HIDDEN __attribute__((visibility("hidden")))
#define WEAK __attribute__((weak))
#define PRIVATE(name) __asm__(RUNTIME_PREFIX #name)
#define LOAD(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define SWAP_IF(place, seen, value) \
    __atomic_compare_exchange_n(place, seen, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

/* For the machine's assembly. */
#define NAME(name) RUNTIME_PREFIX #name
#define BEGIN(name) \
    ".text\n.p2align 6\n.globl " name "\n.hidden " name "\n.type " name ", %function\n" name ":\n.cfi_startproc\n"
#define END(name) ".cfi_endproc\n.size " name ", . - " name "\n"
#define TEXT_OF(number) #number
#define NUMBER(macro) TEXT_OF(macro)

/* A thread that has borrowed a set. The machine's assembly reads the first four members. */
struct borrower {
    uintptr_t pointer;      /* the thread pointer, which no two living threads share */
    const uint32_t *holder; /* of its lease */
    uintptr_t distance;     /* from the linked file's own set; 0 if it has had to give up counting */
    uint32_t check;         /* its ID, exclusive-or `pointer` */
    uint32_t set;
};

/* What one process knows. It is never unmapped, since the kernel's lists of robust mutexes lead into the file. */
struct home {
    uint64_t birth; /* of the file */
    uint64_t id;
    struct counts_header *header;
    uint64_t reserved_copies; /* the offsets beyond which a write could find the disk full */
    uint64_t reserved_sets;
    uint32_t set_count;    /* that are mapped */
    uint32_t patience;     /* how many calls go by before a thread with no set looks for one again */
    uintptr_t robust_head; /* from the thread pointer; 0 if the C library's list is not understood */
    uint64_t id_space;
    long process;
    bool is_confined;
    bool is_vacant;                      /* its library has been unloaded */
    struct borrower borrowers[MAX_SETS]; /* by set */
};

/* glibc's, as the kernel knows it, and the two words before it. */
struct robust_head {
    uint32_t thread_id;
    uint64_t *last;
    uint64_t *first;
    long futex_offset;
    void *pending;
};

enum { ROBUST_OFFSET = -(long)offsetof(struct set_lease, robust[1]) };

extern HIDDEN char own_set[] __asm__(OWN_SET_SYMBOL);
extern HIDDEN const struct description_header description __asm__(DESCRIPTION_SYMBOL);
extern HIDDEN const struct function_plan plans[] __asm__(PLANS_SYMBOL);
extern HIDDEN struct home *home PRIVATE(home); /* NULL unless it is counting into a file */
extern HIDDEN uintptr_t code_span PRIVATE(code_span);
extern HIDDEN uintptr_t before_nodes PRIVATE(before_nodes); /* where node 0 would lie in the linked file's own set */
#define TARGET_FACTOR 0x9e3779b1
/* Its first byte is set while `home` holds for this process. Any fork zeroes it, even one that runs no handlers. */
extern HIDDEN uint8_t awake[WIPED_SIZE] PRIVATE(awake);

/*
 * A program keeps each thread's distance in a thread-local variable. A library cannot: the quick kind would make dlopen
 * fail once the loader's small reserve is used up. It looks the thread pointer up in a table.
 */
#ifdef FOR_LIBRARY
enum { HINT_BITS = 12 };
#define HINT_FACTOR 0x61c88647
extern HIDDEN struct borrower *hints[1 << HINT_BITS] PRIVATE(hints);
#else
#define PER_THREAD _Thread_local __attribute__((tls_model("local-exec")))
extern HIDDEN PER_THREAD uintptr_t own_distance PRIVATE(own_distance);
extern HIDDEN PER_THREAD bool is_known PRIVATE(is_known); /* its segment is its own, and not its creator's */
#endif

/* runtime_sets.c */
HIDDEN bool can_write_to(const char *start, uint64_t size) PRIVATE(can_write_to);
/* NULL if there is no set for this thread. */
HIDDEN struct borrower *own_borrower(void) PRIVATE(own_borrower);
HIDDEN void use_distance(uintptr_t distance) PRIVATE(use_distance);
HIDDEN void forget_borrowers(void) PRIVATE(forget_borrowers);
HIDDEN bool has_borrowed_since_fork(void) PRIVATE(has_borrowed_since_fork);
extern HIDDEN uint64_t features[2] PRIVATE(features); /* of the processor, as the kernel gives them */

/* runtime_slots.c. `found` is NULL if there is nowhere to count. */
HIDDEN void begin_counting(struct home *found) PRIVATE(begin_counting);
HIDDEN void after_fork(void) PRIVATE(after_fork);
/* The machine's assembly calls these two when it has missed. `entry_end` is NULL except at a function's entry. */
HIDDEN uint64_t *fill_entry(const char *entry, const char *entry_end) PRIVATE(fill_entry);
HIDDEN void count_target(struct target_node *root, uint32_t place) PRIVATE(count_target);

#endif
