/* Opens the counts file when a program or library is loaded. Whatever fails, the program runs on. */
#include "rewrite/instrument/runtime.h"

struct library_info {
    const char *path;
    const void *rest[3];
};

extern WEAK char **environment __asm__("__environ");
extern WEAK HIDDEN const char elf_header[] __asm__("__ehdr_start");
WEAK unsigned long auxiliary_value(unsigned long) __asm__("getauxval");
WEAK int register_atfork(void (*)(void), void (*)(void), void (*)(void), void *) __asm__("__register_atfork");
WEAK int posix_atfork(void (*)(void), void (*)(void), void (*)(void)) __asm__("pthread_atfork");
WEAK void finalize(void *) __asm__("__cxa_finalize");
WEAK int find_library(const void *, struct library_info *) __asm__("dladdr");

enum {
    WORKING_FOLDER = -100,
    OPEN_COUNTS = 02 | 0100 | 04000 | 02000000 | OPEN_NO_FOLLOW, /* O_RDWR, O_CREAT, O_NONBLOCK, O_CLOEXEC */
    OPEN_TO_READ = 02000000,
    EMPTY_PATH = 0x1000,
    NO_SUCH_FILE = -2,
    MAX_PATH = 4096,
    MAX_NAME = 64,
    MAX_FILES = 16, /* that are tried, if those before them are damaged or someone else's */
    AUXILIARY_USER = 12,
    AUXILIARY_FEATURES = 16,
    AUXILIARY_SECURE = 23,
    AUXILIARY_MORE_FEATURES = 26,
    WIPE_ON_FORK = 18,
    LIMIT_FILE_SIZE = 1,
    LIMIT_ADDRESS_SPACE = 9,
};

struct opening {
    char path[MAX_PATH + MAX_NAME];
    char *name; /* within that */
    long fd;
    uint64_t size;
    uint64_t birth;
    uint32_t user;
    bool has_size;
    bool is_confined;
};

static long call_with(long number, long a, long b, long c, long d)
{
    return system_call(number, a, b, c, d, 0, 0);
}

/* Returns the end, and writes no further than `limit`. */
static char *put_text(char *out, const char *limit, const char *text)
{
    while (*text && out + 1 < limit)
        *out++ = *text++;
    *out = '\0';
    return out;
}

static char *put_hex(char *out, uint64_t value, int digits, char after)
{
    while (digits-- > 0)
        *out++ = "0123456789abcdef"[value >> 4 * digits & 15];
    *out++ = after;
    return out;
}

/* NULL unless `text` starts with it. */
static const char *after_prefix(const char *text, const char *prefix)
{
    for (; *prefix && *prefix == *text; prefix++)
        text++;
    return *prefix ? NULL : text;
}

static const char *variable_value(const char *name_and_sign)
{
    for (char **setting = &environment ? environment : NULL; setting && *setting; setting++) {
        const char *value = after_prefix(*setting, name_and_sign);
        if (value && *value)
            return value;
    }
    return NULL;
}

static uint64_t number_in(const char *text)
{
    uint64_t value = 0;
    for (; *text >= '0' && *text <= '9'; text++)
        value = value * 10 + (uint64_t)(*text - '0');
    return value;
}

/* A static program may lack getauxval. Nothing there has yet moved the environment, which the values follow. */
static uint64_t kernel_value(uint64_t type, uint64_t otherwise)
{
    if (auxiliary_value)
        return auxiliary_value(type);
    const uintptr_t *word = (const void *)environment;
    while (*word)
        word++;
    while (!*word)
        word++;
    for (; *word; word += 2)
        if (word[0] == type)
            return word[1];
    return otherwise;
}

/* Whether it has started in a sandbox that `record` is outside of. */
static bool is_confined(void)
{
    static char status[8192];
    const char *outside = variable_value(FILTERS_VARIABLE "=");
    const long fd = outside ? call_with(SYS_OPENAT, WORKING_FOLDER, (long)"/proc/self/status", OPEN_TO_READ, 0) : -1;
    if (fd < 0)
        return false;
    const long size = call_with(SYS_READ, fd, (long)status, sizeof status - 1, 0);
    call_with(SYS_CLOSE, fd, 0, 0, 0);
    for (long i = 0; i < size; i++) {
        const char *value = after_prefix(status + i, "\nSeccomp_filters:\t");
        if (value)
            return number_in(value) > number_in(outside);
    }
    return false;
}

static uint64_t limit_on(long resource)
{
    uint64_t limits[2] = {UINT64_MAX, UINT64_MAX};
    call_with(SYS_PRLIMIT, 0, resource, 0, (long)limits);
    return limits[0];
}

static bool write_byte(long fd, char byte, uint64_t offset)
{
    return call_with(SYS_PWRITE, fd, (long)&byte, 1, (long)offset) == 1;
}

static bool read_status(long fd, const char *path, struct file_status *status)
{
    status->mode = 0;
    return call_with(SYS_FSTATAT, fd, (long)path, (long)status, *path ? 0 : EMPTY_PATH) == 0;
}

/* The counts hold addresses, so others may read them only in a folder that has been set up for a group. */
static void share_with_group(struct opening *file)
{
    enum { SETS_GROUP = 02000, GROUP_WRITES = 020, OTHERS_WRITE = 02 };
    struct file_status folder;
    const char first = *file->name;
    *file->name = '\0';
    if (read_status(WORKING_FOLDER, file->path, &folder) && (folder.mode & GROUP_WRITES) &&
        ((folder.mode & SETS_GROUP) || !(folder.mode & OTHERS_WRITE)) &&
        call_with(SYS_FCHOWN, file->fd, -1, folder.group, 0) == 0)
        call_with(SYS_FCHMOD, file->fd, 0640, 0, 0);
    *file->name = first;
}

static void make_folders(struct opening *file)
{
    for (char *at = file->path + 1; at < file->name; at++) {
        if (*at == '/') {
            *at = '\0';
            call_with(SYS_MKDIRAT, WORKING_FOLDER, (long)file->path, 0700, 0);
            *at = '/';
        }
    }
}

/* A file that is not ours alone, or that has been cut short, is left for `record` to report. */
static bool is_usable(struct opening *file)
{
    enum { TYPE_MASK = 0170000, REGULAR = 0100000, OTHERS_MAY_WRITE = 022 };
    struct file_status status;
    if (!read_status(file->fd, "", &status) || (status.mode & TYPE_MASK) != REGULAR || status.user != file->user ||
        (status.mode & OTHERS_MAY_WRITE) || (status.size && (uint64_t)status.size != file->size))
        return false;
    if (!status.size && !file->is_confined)
        share_with_group(file);
    file->has_size = status.size != 0;
    uint64_t magic = 0;
    call_with(SYS_PREAD, file->fd, (long)&magic, sizeof magic, 0);
    file->birth = (status.changed[0] * 1000000000 + status.changed[1]) | 1;
    return !magic || magic == COUNTS_MAGIC;
}

static bool open_file(struct opening *file)
{
    for (uint64_t attempt = 0; attempt < MAX_FILES; attempt++) {
        char *end = put_hex(put_hex(put_hex(file->name, description.id, 16, '-'), file->user, 8, '-'), attempt, 1, 0);
        put_text(end - 1, file->name + MAX_NAME, COUNTS_SUFFIX);
        file->fd = call_with(SYS_OPENAT, WORKING_FOLDER, (long)file->path, OPEN_COUNTS, 0600);
        if (file->fd == NO_SUCH_FILE && !file->is_confined) {
            make_folders(file);
            file->fd = call_with(SYS_OPENAT, WORKING_FOLDER, (long)file->path, OPEN_COUNTS, 0600);
        }
        if (file->fd >= 0 && is_usable(file))
            return true;
        if (file->fd >= 0)
            call_with(SYS_CLOSE, file->fd, 0, 0, 0);
        if (file->fd == NO_SUCH_FILE)
            break;
    }
    return false;
}

static void put_absolute(char *out, size_t size, const char *path)
{
    const long len = path[0] == '/' ? 0 : call_with(SYS_GETCWD, (long)out, (long)size / 2, 0, 0);
    if (len > 0)
        out[len - 1] = '/';
    put_text(out + (len > 0 ? len : 0), out + size, path);
}

/* Several processes may do this at once, since they write the same. */
static void describe(const struct opening *file, struct counts_header *header)
{
    header->magic = COUNTS_MAGIC;
    for (size_t i = 0; i < sizeof description / sizeof(uint64_t); i++)
        STORE((uint64_t *)&header->description + i, ((const uint64_t *)&description)[i]);
    struct library_info library = {NULL, {NULL}};
    if (!file->is_confined) {
        call_with(SYS_READLINKAT, WORKING_FOLDER, (long)"/proc/self/exe", (long)header->paths[0], COUNTS_PATH_SIZE - 1);
        if (find_library && find_library(&description, &library) && library.path)
            put_absolute(header->paths[1], COUNTS_PATH_SIZE, library.path);
    }
    SWAP_IF(&header->birth, &(uint64_t){0}, file->birth);
}

static char *map_memory(uint64_t size, long fd)
{
    enum { READ_WRITE = 3, SHARED = 1, PRIVATE_ZEROS = 2 | 0x20 | 0x4000 };
    const long address = system_call(SYS_MMAP, 0, (long)size, READ_WRITE, fd < 0 ? PRIVATE_ZEROS : SHARED, fd, 0);
    return address < 0 ? NULL : (char *)address;
}

/* glibc keeps the thread's ID two words before the head of its robust list, at one place in every thread. */
static uintptr_t find_robust_head(void)
{
    char *list = NULL;
    size_t size = 0;
    if (call_with(SYS_GET_ROBUST_LIST, 0, (long)&list, (long)&size, 0) != 0 || !list)
        return 0;
    const struct robust_head *head = (const void *)(list - offsetof(struct robust_head, first));
    const uintptr_t distance = (uintptr_t)head - thread_pointer();
    return distance + COUNTS_PAGE < UINT64_C(2) * COUNTS_PAGE && head->futex_offset == ROBUST_OFFSET &&
                   head->thread_id == call_with(SYS_GETTID, 0, 0, 0, 0)
               ? distance
               : 0;
}

static void learn_about_process(struct home *made)
{
    made->id_space = 1;
    if (made->is_confined)
        return;
    made->robust_head = find_robust_head();
    made->process = call_with(SYS_GETPID, 0, 0, 0, 0);
    struct file_status space;
    if (read_status(WORKING_FOLDER, "/proc/self/ns/pid", &space))
        made->id_space = space.inode;
}

/* Returns the end of what it has reserved, from `start` up to `end` but no more than `most`. */
static uint64_t reserve(const struct opening *file, uint64_t start, uint64_t end, uint64_t most)
{
    const uint64_t size = end - start < most ? end - start : most;
    return !file->is_confined && call_with(SYS_FALLOCATE, file->fd, 0, (long)start, (long)size) == 0 ? start + size : 0;
}

/* Under a limit on its address space, the program keeps nearly all of it. A small one never has to ask for more disk.
 */
static struct home *make_home(const struct opening *file, enum loss *loss)
{
    enum { SHARE = 8, RESERVED_COPIES = 1 << 20, RESERVED_SETS = 4 << 20 };
    uint64_t count = limit_on(LIMIT_ADDRESS_SPACE) / SHARE / set_size(&description) + 1;
    count = count < most_sets(&description) ? count : most_sets(&description);
    const uint64_t start = sets_offset(&description);
    const uint64_t end = start + count * set_size(&description);
    *loss = LOSS_MEMORY;
    struct home *made = (void *)map_memory(sizeof *made, -1);
    char *base = made ? map_memory(end, file->fd) : NULL;
    if (!base)
        return NULL;
    const uint64_t copies = copies_offset(&description);
    made->reserved_copies = reserve(
        file, 0, start, copies + (2 * description.size < RESERVED_COPIES ? 2 * description.size : RESERVED_COPIES));
    *loss = LOSS_DISK;
    if (!made->reserved_copies && !can_write_to(base, copies))
        return NULL;
    made->reserved_sets = reserve(file, start, end, RESERVED_SETS);
    made->header = (void *)base;
    if (!LOAD(&made->header->birth))
        describe(file, made->header);
    made->birth = made->header->birth;
    made->id = description.id;
    made->set_count = (uint32_t)count;
    made->is_confined = file->is_confined;
    learn_about_process(made);
    return made;
}

#ifdef FOR_LIBRARY
/* The kernel compares the first word, so an address that is some other process's does no harm. */
static struct home *find_earlier_home(const struct opening *file)
{
    enum { COMPARE_REQUEUE_PRIVATE = 132 };
    static uint64_t start[offsetof(struct counts_header, paths) / sizeof(uint64_t)];
    if (call_with(SYS_PREAD, file->fd, (long)start, sizeof start, 0) != sizeof start)
        return NULL;
    const uint64_t birth = start[offsetof(struct counts_header, birth) / sizeof *start];
    for (const uint64_t *at = start + offsetof(struct counts_header, homes) / sizeof *start;
         at < start + sizeof start / sizeof *start; at++) {
        struct home *earlier = (struct home *)*at;
        if (earlier &&
            system_call(SYS_FUTEX, (long)earlier, COMPARE_REQUEUE_PRIVATE, 0, 0, (long)&earlier->id, (uint32_t)birth) ==
                0 &&
            earlier->birth == birth && earlier->id == description.id &&
            SWAP_IF(&earlier->is_vacant, &(bool){true}, false))
            return earlier;
    }
    return NULL;
}

/* A library that is loaded again and again must not use up the address space. */
static struct home *find_home(const struct opening *file, enum loss *loss)
{
    struct home *found = find_earlier_home(file);
    if (!found) {
        found = make_home(file, loss);
        if (found)
            found->header->homes[LOAD(&found->header->loads) % MAX_HOMES] = (uintptr_t)found;
        return found;
    }
    const long process = found->is_confined ? 0 : call_with(SYS_GETPID, 0, 0, 0, 0);
    for (uint32_t i = 0; i < found->set_count && i < found->header->set_count; i++) {
        struct borrower *borrower = &found->borrowers[i];
        borrower->distance =
            (uintptr_t)found->header + sets_offset(&description) + i * set_size(&description) - (uintptr_t)own_set;
        borrower->pointer = process == found->process ? borrower->pointer : 0;
    }
    found->process = process;
    return found;
}

/* Unregisters the fork handler, even in a library without the C library's start files. */
static void finish(void) PRIVATE(finish);

static void finish(void)
{
    if (home && finalize)
        finalize(&home);
    if (home)
        STORE(&home->is_vacant, true);
}

static void (*const finish_last)(void) __attribute__((section(".fini_array.00000"), used)) = finish;
#else
#define find_home make_home
#endif

static struct home *open_counts(const char *folder)
{
    static struct opening file;
    file.name = put_text(file.path, file.path + MAX_PATH, folder);
    *file.name++ = '/';
    file.size = counts_file_size(&description);
    file.is_confined = is_confined();
    file.user =
        (uint32_t)(file.is_confined ? (long)kernel_value(AUXILIARY_USER, 0) : call_with(SYS_GETEUID, 0, 0, 0, 0));
    if (!open_file(&file))
        return NULL;
    /* A write beyond this limit would raise SIGXFSZ. */
    const uint64_t most = limit_on(LIMIT_FILE_SIZE);
    enum loss loss = LOSS_DISK;
    file.has_size = file.has_size || (file.size <= most && write_byte(file.fd, 0, file.size - 1));
    struct home *found = file.has_size && file.size <= most ? find_home(&file, &loss) : NULL;
    if (found)
        __atomic_add_fetch(&found->header->loads, 1, __ATOMIC_RELAXED);
    else if (file.has_size && most >= COUNTS_PAGE)
        write_byte(file.fd, 1, offsetof(struct counts_header, losses) + loss);
    call_with(SYS_CLOSE, file.fd, 0, 0, 0);
    if (found && !file.is_confined)
        call_with(SYS_MADVISE, (long)awake, sizeof awake, WIPE_ON_FORK, 0);
    features[0] = kernel_value(AUXILIARY_FEATURES, 0);
    features[1] = kernel_value(AUXILIARY_MORE_FEATURES, 0);
    return found;
}

static void in_child(void)
{
    if (!has_borrowed_since_fork())
        after_fork();
}

/* Before every constructor of the program's own. In secure mode the caller is not trusted to name a folder. */
static void start(void) PRIVATE(start);

static void start(void)
{
    const char *folder = variable_value(COUNTS_VARIABLE "=");
    const uintptr_t span = (uintptr_t)own_set - (uintptr_t)elf_header;
    code_span = span < UINT32_MAX ? span : UINT32_MAX;
    begin_counting(folder && !kernel_value(AUXILIARY_SECURE, 1) ? open_counts(folder) : NULL);
    if (home && register_atfork)
        register_atfork(NULL, NULL, in_child, &home);
    else if (home && posix_atfork)
        posix_atfork(NULL, NULL, in_child);
}

static void (*const start_first)(void) __attribute__((section(".init_array.00000"), used)) = start;
