/* What the runtime needs to know of Linux on x86-64. */
#ifndef HOTCOLD_REWRITE_INSTRUMENT_RUNTIME_X86_64_H
#define HOTCOLD_REWRITE_INSTRUMENT_RUNTIME_X86_64_H

#include <stdint.h>

enum {
    SYS_READ = 0,
    SYS_CLOSE = 3,
    SYS_MMAP = 9,
    SYS_PREAD = 17,
    SYS_PWRITE = 18,
    SYS_MADVISE = 28,
    SYS_GETPID = 39,
    SYS_KILL = 62,
    SYS_GETCWD = 79,
    SYS_FCHMOD = 91,
    SYS_FCHOWN = 93,
    SYS_GETEUID = 107,
    SYS_ARCH_PRCTL = 158,
    SYS_GETTID = 186,
    SYS_FUTEX = 202,
    SYS_OPENAT = 257,
    SYS_MKDIRAT = 258,
    SYS_FSTATAT = 262,
    SYS_READLINKAT = 267,
    SYS_GET_ROBUST_LIST = 274,
    SYS_FALLOCATE = 285,
    SYS_PRLIMIT = 302,
    WIPED_SIZE = 4096,
    OPEN_NO_FOLLOW = 0400000,
    SLOT_BIAS = 16, /* an entry leads to this slot, so that a signed byte reaches twice as many */
};

struct file_status {
    uint64_t device, inode, links;
    uint32_t mode, user, group, padding;
    uint64_t special;
    int64_t size, block_size, blocks;
    uint64_t read[2], modified[2], changed[2], unused[3];
};

static inline long system_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static inline uintptr_t thread_pointer(void)
{
    uintptr_t pointer = 0;
    __asm__ volatile("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

/* Linux has let programs use the instruction since 5.9. */
static inline void set_segment(uintptr_t base, const uint64_t given[2])
{
    enum { SET_GS = 0x1001, HAS_INSTRUCTION = 2 };
    if (given[1] & HAS_INSTRUCTION)
        __asm__ volatile("wrgsbase %0" : : "r"(base) : "memory");
    else
        system_call(SYS_ARCH_PRCTL, SET_GS, (long)base, 0, 0, 0, 0);
}

#endif
