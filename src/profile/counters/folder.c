/*
 * A running program adds to its counters without a lock, so they cannot be zeroed from outside. A reset instead keeps
 * the sums beside the file, which later reads subtract.
 */
#include "profile/counters/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/outfile.h"

#define BASE_SUFFIX ".base"
#define DAMAGED "it is cut short or damaged"

static int is_counts_file(const struct dirent *entry)
{
    return str_ends_with(str_of(entry->d_name), COUNTS_SUFFIX);
}

/* Sets errno if it fails. */
static bool list_files(struct string_vec *paths, struct arena *arena, const char *folder)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_counts_file, alphasort);
    for (int i = 0; i < count; i++) {
        VEC_PUSH(arena, *paths, arena_printf(arena, "%s/%s", folder, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return count >= 0;
}

bool has_counts(const char *folder)
{
    struct arena *scratch = arena_new();
    struct string_vec paths = {0};
    list_files(&paths, scratch, folder);
    arena_free(scratch);
    return paths.len > 0;
}

/* A copy, since reading a hole in a mapped file can take space. Holes cost nothing. NULL if the file ends before. */
static void *read_part(struct arena *arena, int fd, uint64_t offset, uint64_t size)
{
    const off_t end = (off_t)(offset + size);
    if (fd < 0 || lseek(fd, 0, SEEK_END) < end)
        return NULL;
    char *copy = arena_alloc(arena, (size_t)size, 1);
    for (off_t at = lseek(fd, (off_t)offset, SEEK_DATA); at >= 0 && at < end; at = lseek(fd, at, SEEK_DATA)) {
        const off_t hole = lseek(fd, at, SEEK_HOLE);
        const ssize_t got =
            hole > at ? pread(fd, copy + (at - (off_t)offset), (size_t)((hole < end ? hole : end) - at), at) : -1;
        if (got <= 0)
            return NULL;
        at += got;
    }
    return copy;
}

static int open_to_read(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

size_t count_borrowers(const char *folder)
{
    struct arena *scratch = arena_new();
    struct string_vec paths = {0};
    list_files(&paths, scratch, folder);
    size_t count = 0;
    for (size_t i = 0; i < paths.len; i++) {
        const int fd = open_to_read(paths.items[i]);
        const struct counts_header *header = read_part(scratch, fd, 0, sizeof *header);
        for (size_t k = 0; header && le64toh(header->magic) == COUNTS_MAGIC && k < MAX_SETS; k++)
            count += (le32toh(header->leases[k].holder) & HOLDER_MASK) && header->leases[k].robust[0] &&
                     !header->leases[k].id_space;
        if (fd >= 0)
            close(fd);
    }
    arena_free(scratch);
    return count;
}

static void report_losses(struct diag *diag, const struct counts_header *header, struct counted_module *module)
{
    static const char *const causes[LOSS_KINDS] = {
        [LOSS_DISK] = "the disk was full, or a limit on the size of files was reached",
        [LOSS_TARGETS] = "its indirect branches went to more places than there is room for",
        [LOSS_THREADS] = "it had more threads and processes at once than sets of counters; train with fewer",
        [LOSS_MEMORY] = "a process had no memory for its counters; raise its limit on address space",
        [LOSS_FORK] = "it made a process without calling fork, and the two shared counters; link it with --spare-gs",
    };
    const char *name = module->paths[1][0] ? module->paths[1] : module->paths[0][0] ? module->paths[0] : module->label;
    for (size_t i = 0; i < LOSS_KINDS; i++) {
        module->has_losses |= header->losses[i];
        if (header->losses[i])
            diag_warning(diag, "%s: some counts were lost, so the profile is not exact: %s", name, causes[i]);
    }
}

/* Returns NULL, or why its counts are left out. */
static const char *read_header(struct counted_module *module, int fd, const struct counts_header **found)
{
    const struct counts_header *header = *found = read_part(module->arena, fd, 0, sizeof *header);
    char start[sizeof "hotccnt1"] = "";
    if (pread(fd, start, sizeof start - 1, 0) > 0 && strcmp(start, "hotccnt1") == 0)
        return "an older hotcold instrumented its program; link that again";
    const off_t size = lseek(fd, 0, SEEK_END);
    if (size == 0 || (header && !header->birth && (!header->magic || le64toh(header->magic) == COUNTS_MAGIC)))
        return header && header->losses[LOSS_MEMORY]
                   ? "its program had no memory for its counters; raise its limit on address space"
                   : "its program found no room for it; the disk was full, or a limit on the size of files was reached";
    if (!header || le64toh(header->magic) != COUNTS_MAGIC)
        return DAMAGED;
    uint64_t words[sizeof module->description / sizeof(uint64_t)];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] =
            load_uint((const uint8_t *)&header->description + i * sizeof *words, sizeof *words, LITTLE_ENDIAN_ORDER);
    const struct description_header *description = memcpy(&module->description, words, sizeof words);
    module->birth = le64toh(header->birth);
    for (size_t i = 0; i < COUNT_OF(module->paths); i++)
        module->paths[i] = arena_strndup(module->arena, header->paths[i], strnlen(header->paths[i], COUNTS_PATH_SIZE));
    const bool is_sane = (description->size | description->function_count | description->slot_count |
                          description->node_count) < INT32_MAX / 2 &&
                         description->node_count;
    return is_sane && counts_file_size(description) == (uint64_t)size &&
                   le32toh(header->set_count) <= most_sets(description)
               ? NULL
               : DAMAGED;
}

static const char *read_counts(struct counted_module *module, int fd, const struct counts_header *header)
{
    const struct description_header *description = &module->description;
    const uint8_t *start = read_part(module->arena, fd, 0, sets_offset(description));
    bool ok = start && read_copies(module, (struct bytes){start, (size_t)sets_offset(description)});
    for (uint32_t i = 0; ok && i < le32toh(header->set_count); i++) {
        struct arena *scratch = arena_new();
        const uint8_t *set =
            read_part(scratch, fd, sets_offset(description) + i * set_size(description), set_size(description));
        ok = set && add_set(module, set);
        arena_free(scratch);
    }
    return ok ? NULL : DAMAGED;
}

static const char *apply_reset(struct counted_module *module)
{
    const int fd = open_to_read(arena_printf(module->arena, "%s" BASE_SUFFIX, module->label));
    struct buffer baseline = buffer_in(module->arena);
    const char *problem = NULL;
    if (fd < 0 ? errno != ENOENT : !read_to_end(fd, &baseline))
        problem = arena_printf(module->arena, "cannot read the record of its last reset: %s", strerror(errno));
    else if (fd >= 0 && !subtract_baseline(module, buffer_bytes(&baseline)))
        problem = "the record of its last reset is damaged; remove that file, which ends in " BASE_SUFFIX;
    if (fd >= 0)
        close(fd);
    return problem;
}

static const char *add_file(struct counted_run *run, struct arena *arena, struct diag *diag, const char *path, int fd)
{
    struct counted_module module = {.arena = arena, .label = path};
    const struct counts_header *header = NULL;
    const char *problem = read_header(&module, fd, &header);
    problem = problem ? problem : read_counts(&module, fd, header);
    if (problem)
        return problem;
    struct buffer baseline = buffer_in(arena);
    put_baseline(&baseline, &module);
    problem = apply_reset(&module);
    if (problem)
        return problem;
    report_losses(diag, header, &module);
    run->loads += le32toh(header->loads);
    VEC_PUSH(arena, run->baselines, buffer_bytes(&baseline));
    VEC_PUSH(arena, run->modules, module);
    return NULL;
}

bool read_counts_folder(struct counted_run *run, struct arena *arena, struct diag *diag, const char *folder)
{
    *run = (struct counted_run){0};
    struct string_vec paths = {0};
    if (!list_files(&paths, arena, folder))
        return diag_error(diag, "%s: cannot read: %s", folder, strerror(errno));
    if (!paths.len)
        return diag_error(diag,
                          "%s: cannot read: Is a directory, and holds no counts; they are written by a program from "
                          "'hotcold link --instrument' that runs with " COUNTS_VARIABLE " set to this folder",
                          folder);
    for (size_t i = 0; i < paths.len; i++) {
        const int fd = open_to_read(paths.items[i]);
        const char *problem = fd < 0 ? arena_printf(arena, "cannot read: %s", strerror(errno))
                                     : add_file(run, arena, diag, paths.items[i], fd);
        if (problem)
            diag_warning(diag, "%s: its counts are left out: %s", paths.items[i], problem);
        if (fd >= 0)
            close(fd);
    }
    return run->modules.len || diag_error(diag, "%s: none of its counts can be read", folder);
}

/* Whoever may read the counts must be able to read these. Only root can give a file away. */
bool reset_counts(const struct counted_run *run, struct diag *diag)
{
    struct arena *scratch = arena_new();
    bool ok = true;
    for (size_t i = 0; i < run->modules.len && ok; i++) {
        const char *path = arena_printf(scratch, "%s" BASE_SUFFIX, run->modules.items[i].label);
        struct stat status = {.st_mode = S_IRUSR | S_IWUSR};
        stat(run->modules.items[i].label, &status);
        /* In a shared folder, someone else may have left a link under that name. */
        struct stat old;
        if (lstat(path, &old) == 0 && !S_ISREG(old.st_mode)) {
            ok = diag_error(diag, "%s: it is not a regular file; remove it", path);
            break;
        }
        struct outfile *out = outfile_open(scratch, diag, path, status.st_mode & DEFFILEMODE);
        if (out)
            outfile_write(out, run->baselines.items[i]);
        ok = out && outfile_close(out, diag) && outfile_commit(&out, 1, diag);
        if (ok)
            (void)!lchown(path, geteuid() == 0 ? status.st_uid : (uid_t)-1, status.st_gid);
    }
    arena_free(scratch);
    return ok;
}
