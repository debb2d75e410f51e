/*
 * The runtime of an instrumented program. It is no part of hotcold's own code: it is compiled for x86-64 Linux, and
 * `link --instrument` adds the object to each program and library.
 *
 * Snippets count in ordinary memory. If HOTCOLD_COUNTS names a folder, that memory becomes a shared mapping of a file
 * there, so the kernel keeps the counts however the process ends. Nothing here runs at exit. It makes its own system
 * calls, since it must not change errno, be counted, or need a C library.
 */
#include <stdbool.h>
#include <stddef.h>

#include "profile/counters/interface.h"

#define HIDDEN __attribute__((visibility("hidden")))
#define WEAK __attribute__((weak))

extern HIDDEN struct counts_header counts __asm__(COUNTS_SYMBOL);
extern HIDDEN const struct description_header description __asm__(DESCRIPTION_SYMBOL);

struct library_info {
    const char *path;
    const void *rest[3];
};

extern WEAK char **environment __asm__("__environ");
extern WEAK void *own_handle __asm__("__dso_handle");
WEAK int register_atfork(void (*)(void), void (*)(void), void (*)(void), void *) __asm__("__register_atfork");
WEAK int posix_atfork(void (*)(void), void (*)(void), void (*)(void)) __asm__("pthread_atfork");
WEAK int find_library(const void *, struct library_info *) __asm__("dladdr");

enum {
    SYS_CLOSE = 3,
    SYS_MMAP = 9,
    SYS_PWRITE = 18,
    SYS_ACCESS = 21,
    SYS_GETPID = 39,
    SYS_FTRUNCATE = 77,
    SYS_GETCWD = 79,
    SYS_RENAME = 82,
    SYS_MKDIR = 83,
    SYS_UNLINK = 87,
    SYS_READLINK = 89,
    SYS_OPEN = 2,
    SYS_GETUID = 102,
    SYS_GETGID = 104,
    SYS_GETEUID = 107,
    SYS_GETEGID = 108,
    SYS_FSTATFS = 138,
    SYS_GETRLIMIT = 97,
    CREATE_FLAGS = 02 | 0100 | 0200 | 02000000, /* O_RDWR, O_CREAT, O_EXCL, O_CLOEXEC */
    READ_WRITE = 3,
    SHARED_FIXED = 0x11,
    FILE_EXISTS = -17,
    LIMIT_FILE_SIZE = 1,
    MAX_PATH = 4096,
    MAX_NAME = 64,
    MAX_TRIES = 64, /* in the table */
};

static char folder[MAX_PATH];
static char paths[2][COUNTS_PATH_SIZE];
static uint32_t functions_run;

static long system_call(long number, long a, long b, long c, long d, long e)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static long call_with(long number, const void *a, long b)
{
    return system_call(number, (long)a, b, 0, 0, 0);
}

/* Returns the end, and writes no further than `limit`. */
static char *put_text(char *out, const char *limit, const char *text)
{
    while (*text && out + 1 < limit)
        *out++ = *text++;
    *out = '\0';
    return out;
}

static char *put_hex(char *out, uint64_t value, int digits)
{
    while (digits-- > 0)
        *out++ = "0123456789abcdef"[value >> 4 * digits & 15];
    *out = '\0';
    return out;
}

static char *start_path(char path[MAX_PATH + MAX_NAME])
{
    char *end = put_text(path, path + MAX_PATH, folder);
    *end++ = '/';
    return put_hex(end, description.id, 16);
}

/* Process numbers are reused, and survive exec. */
static long create_file(char path[MAX_PATH + MAX_NAME], const char *suffix)
{
    for (uint64_t attempt = 0;; attempt++) {
        char *end = start_path(path);
        *end++ = '-';
        end = put_hex(end, (uint64_t)call_with(SYS_GETPID, NULL, 0), 6);
        *end++ = '-';
        put_text(put_hex(end, attempt, 6), path + MAX_PATH + MAX_NAME, suffix);
        const long fd = system_call(SYS_OPEN, (long)path, CREATE_FLAGS, 0666, 0, 0);
        if (fd != FILE_EXISTS)
            return fd;
    }
}

static bool write_at(long fd, const void *data, uint64_t size, uint64_t offset)
{
    for (uint64_t done = 0; done < size;) {
        const long written =
            system_call(SYS_PWRITE, fd, (long)data + (long)done, (long)(size - done), (long)(offset + done), 0);
        if (written <= 0)
            return false;
        done += (uint64_t)written;
    }
    return true;
}

/* Running out of either would end the program with a signal. */
static bool has_room(long fd, uint64_t size)
{
    enum { BLOCK_SIZE_FIELD = 1, BLOCKS_FIELD = 2, AVAILABLE_FIELD = 4, FIELDS = 15 };
    uint64_t disk[FIELDS];
    uint64_t limit[2] = {0, 0};
    disk[BLOCK_SIZE_FIELD] = disk[BLOCKS_FIELD] = disk[AVAILABLE_FIELD] = 0;
    system_call(SYS_FSTATFS, fd, (long)disk, 0, 0, 0);
    system_call(SYS_GETRLIMIT, LIMIT_FILE_SIZE, (long)limit, 0, 0, 0);
    return size <= limit[0] && (!disk[BLOCKS_FIELD] || size <= disk[AVAILABLE_FIELD] * disk[BLOCK_SIZE_FIELD]);
}

static void write_description(void)
{
    char path[MAX_PATH + MAX_NAME];
    char temporary[MAX_PATH + MAX_NAME];
    put_text(start_path(path), path + sizeof path, DESCRIPTION_SUFFIX);
    const long fd = call_with(SYS_ACCESS, path, 0) == 0 ? -1 : create_file(temporary, ".partial");
    if (fd < 0)
        return;
    if (!has_room(fd, description.size) || !write_at(fd, &description, description.size, 0) ||
        call_with(SYS_RENAME, temporary, (long)path) != 0)
        call_with(SYS_UNLINK, temporary, 0);
    system_call(SYS_CLOSE, fd, 0, 0, 0, 0);
}

/* What ran before the constructor has been counted in plain memory. The file stays sparse where nothing was. */
static bool copy_counts(long fd, uint64_t size)
{
    enum { WORDS = COUNTS_PAGE / sizeof(uint64_t) };
    const void *start = &counts;
    const uint64_t *page = start;
    for (uint64_t offset = 0; functions_run && offset < size; offset += COUNTS_PAGE, page += WORDS) {
        uint64_t any = 0;
        for (size_t i = 0; i < WORDS; i++)
            any |= page[i];
        if (any && !write_at(fd, page, COUNTS_PAGE, offset))
            return false;
    }
    return true;
}

/* If this fails, a forked process goes on counting in its parent's file. */
static void map_new_file(bool keeps_counts)
{
    char path[MAX_PATH + MAX_NAME];
    const uint64_t size = counts_size(&description);
    const long fd = create_file(path, COUNTS_SUFFIX);
    if (fd < 0)
        return;
    if (has_room(fd, size) && system_call(SYS_FTRUNCATE, fd, (long)size, 0, 0, 0) == 0 &&
        (!keeps_counts || copy_counts(fd, size)) &&
        system_call(SYS_MMAP, (long)&counts, (long)size, READ_WRITE, SHARED_FIXED, fd) == (long)&counts) {
        counts.id = description.id;
        counts.process = (uint64_t)call_with(SYS_GETPID, NULL, 0);
        counts.address = (uint64_t)&counts;
        for (size_t i = 0; i < 2; i++)
            put_text(counts.paths[i], counts.paths[i] + COUNTS_PATH_SIZE, paths[i]);
        __atomic_store_n(&counts.magic, COUNTS_MAGIC, __ATOMIC_RELEASE);
    }
    system_call(SYS_CLOSE, fd, 0, 0, 0, 0);
}

static void after_fork(void)
{
    map_new_file(false);
}

static const char *variable_value(void)
{
    for (char **setting = &environment ? environment : NULL; setting && *setting; setting++) {
        const char *text = *setting;
        const char *name = COUNTS_VARIABLE "=";
        for (; *name && *name == *text; name++)
            text++;
        if (!*name && *text)
            return text;
    }
    return NULL;
}

static void put_absolute(char *out, size_t size, const char *path)
{
    const long len = path[0] == '/' ? 0 : call_with(SYS_GETCWD, out, (long)size / 2);
    if (len > 0)
        out[len - 1] = '/';
    put_text(out + (len > 0 ? len : 0), out + size, path);
}

/* Before every constructor of the program's own. A set-user-ID program writes nowhere that its caller names. */
static void start(void) __asm__(START_SYMBOL);

static void start(void)
{
    const char *value = variable_value();
    if (!value || call_with(SYS_GETUID, NULL, 0) != call_with(SYS_GETEUID, NULL, 0) ||
        call_with(SYS_GETGID, NULL, 0) != call_with(SYS_GETEGID, NULL, 0))
        return;
    put_absolute(folder, sizeof folder, value);
    call_with(SYS_MKDIR, folder, 0777);
    system_call(SYS_READLINK, (long)"/proc/self/exe", (long)paths[0], COUNTS_PATH_SIZE - 1, 0, 0);
    struct library_info library = {NULL, {NULL}};
    if (find_library && find_library(&description, &library) && library.path)
        put_absolute(paths[1], COUNTS_PATH_SIZE, library.path);
    write_description();
    map_new_file(true);
    if (register_atfork)
        register_atfork(NULL, NULL, after_fork, &own_handle ? own_handle : NULL);
    else if (posix_atfork)
        posix_atfork(NULL, NULL, after_fork);
}

static void (*const start_first)(void) __attribute__((section(".init_array.00000"), used)) = start;

HIDDEN void note_first_run(struct first_run_slot *slot, const char *snippet_end) __asm__("__hotcold_note_first_run");
HIDDEN void count_other_target(uint64_t *slots, uint64_t target) __asm__("__hotcold_count_other_target");

void note_first_run(struct first_run_slot *slot, const char *snippet_end)
{
    slot->distance = (int32_t)(snippet_end - (const char *)slot);
    slot->rank = __atomic_add_fetch(&functions_run, 1, __ATOMIC_RELAXED);
}

/* Returns what the word holds now. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes it */
static uint64_t claim(uint64_t *word, uint64_t value)
{
    uint64_t seen = __atomic_load_n(word, __ATOMIC_RELAXED);
    return !seen && __atomic_compare_exchange_n(word, &seen, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED) ? value
                                                                                                               : seen;
}

void count_other_target(uint64_t *slots, uint64_t target)
{
    if (claim(&slots[0], target) == target) {
        slots[1]++;
        return;
    }
    uint64_t *first_slot = (uint64_t *)((uintptr_t)&counts + COUNTS_PAGE);
    struct target_entry *table = (struct target_entry *)(first_slot + description.slot_count);
    const uint64_t slot = (uint64_t)(slots - first_slot) + 1;
    const uint64_t hash = (target + (slot << 20)) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    for (uint64_t i = 0; i < MAX_TRIES; i++) {
        struct target_entry *entry = &table[(hash + i) & (description.table_size - 1)];
        if (claim(&entry->slot, slot) == slot && claim(&entry->target, target) == target) {
            entry->count++;
            return;
        }
    }
}

/* Snippets call these two. They keep every register, and the second keeps the flags too. */
#define PUSH(reg) "push %" #reg "\n.cfi_adjust_cfa_offset 8\n"
#define POP(reg) "pop %" #reg "\n.cfi_adjust_cfa_offset -8\n"
#define SAVE_OTHERS PUSH(rcx) PUSH(rdx) PUSH(r8) PUSH(r9) PUSH(r10) PUSH(r11)
#define RESTORE_OTHERS POP(r11) POP(r10) POP(r9) POP(r8) POP(rdx) POP(rcx)
#define BEGIN(name) \
    ".text\n.p2align 4\n.globl " name "\n.hidden " name "\n.type " name ", @function\n" name ":\n.cfi_startproc\n"
#define END(name) ".cfi_endproc\n.size " name ", . - " name "\n"

/* clang-format off */
__asm__(BEGIN(FIRST_RUN_SYMBOL)
        PUSH(rax) PUSH(rdi) PUSH(rsi)
        "mov 24(%rsp), %rsi\n"       /* the snippet is cmpl $0, slot; jne; call */
        "movslq -12(%rsi), %rax\n"
        "lea -7(%rsi,%rax), %rdi\n"
        SAVE_OTHERS "call __hotcold_note_first_run\n" RESTORE_OTHERS
        POP(rsi) POP(rdi) POP(rax)
        "ret\n"
        END(FIRST_RUN_SYMBOL));

__asm__(BEGIN(BRANCH_SYMBOL)
        PUSH(rax) "lahf\nseto %al\n" PUSH(rax) PUSH(rdi)
        "mov 24(%rsp), %rdi\n"       /* it returns to nopl slot */
        "movslq 3(%rdi), %rax\n"
        "lea 7(%rdi,%rax), %rdi\n"
        "mov 32(%rsp), %rax\n"
        "cmp %rax, (%rdi)\n"
        "jne 2f\n"
        "incq 8(%rdi)\n"
        "1:" POP(rdi) POP(rax) "add $127, %al\nsahf\n" POP(rax)
        "ret $8\n"
        ".cfi_def_cfa_offset 32\n"   /* clang 19 loses count after .cfi_restore_state */
        "2:" PUSH(rsi) SAVE_OTHERS "mov %rax, %rsi\ncall __hotcold_count_other_target\n" RESTORE_OTHERS POP(rsi)
        "jmp 1b\n"
        END(BRANCH_SYMBOL));
/* clang-format on */
