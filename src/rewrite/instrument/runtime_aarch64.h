/* What the runtime needs to know of Linux on AArch64. */
#ifndef HOTCOLD_REWRITE_INSTRUMENT_RUNTIME_AARCH64_H
#define HOTCOLD_REWRITE_INSTRUMENT_RUNTIME_AARCH64_H

#include <stdint.h>

enum {
    SYS_GETCWD = 17,
    SYS_MKDIRAT = 34,
    SYS_FALLOCATE = 47,
    SYS_FCHMOD = 52,
    SYS_FCHOWN = 55,
    SYS_OPENAT = 56,
    SYS_CLOSE = 57,
    SYS_READ = 63,
    SYS_PREAD = 67,
    SYS_PWRITE = 68,
    SYS_READLINKAT = 78,
    SYS_FSTATAT = 79,
    SYS_FUTEX = 98,
    SYS_GET_ROBUST_LIST = 100,
    SYS_KILL = 129,
    SYS_GETPID = 172,
    SYS_GETEUID = 175,
    SYS_GETTID = 178,
    SYS_MMAP = 222,
    SYS_MADVISE = 233,
    SYS_PRLIMIT = 261,
    WIPED_SIZE = 65536, /* the largest page */
    OPEN_NO_FOLLOW = 0100000,
    SLOT_BIAS = 0,
};

struct file_status {
    uint64_t device, inode;
    uint32_t mode, links, user, group;
    uint64_t special, padding;
    int64_t size, block_size, blocks;
    uint64_t read[2], modified[2], changed[2], unused;
};

__attribute__((visibility("hidden"))) long system_call(long number, long a, long b, long c, long d, long e,
                                                       long f) __asm__("__hotcold_system_call");

static inline uintptr_t thread_pointer(void)
{
    uintptr_t pointer = 0;
    __asm__ volatile("mrs %0, tpidr_el0" : "=r"(pointer));
    return pointer;
}

/* Snippets read the thread's distance themselves. */
static inline void set_segment(uintptr_t base, const uint64_t given[2])
{
    (void)base;
    (void)given;
}

#endif
