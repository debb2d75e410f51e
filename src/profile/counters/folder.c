/*
 * A running program adds to its counters without a lock, so they cannot be zeroed from outside. A reset instead keeps a
 * snapshot beside the file, which later reads subtract.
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

/* A copy, since the file may be changing, and reading a hole in a mapped one can take space. NULL if it ends before. */
static void *read_part(struct arena *arena, int fd, uint64_t offset, uint64_t size)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || offset > (uint64_t)status.st_size || size > (uint64_t)status.st_size - offset)
        return NULL;
    char *copy = arena_alloc_raw(arena, (size_t)size + 1, 1);
    return pread(fd, copy, (size_t)size, (off_t)offset) == (ssize_t)size ? copy : NULL;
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
            count += (le32toh(header->sets[k].holder) & HOLDER_MASK) && header->sets[k].robust[0] &&
                     !header->sets[k].id_space;
        if (fd >= 0)
            close(fd);
    }
    arena_free(scratch);
    return count;
}

struct folder_reader {
    struct counted_run *run;
    struct arena *arena;
    struct diag *diag;
};

static const char *const cut_short = "it is cut short or damaged";

static const char *find_module(const struct folder_reader *reader, int fd, const struct counts_header *header,
                               struct counted_module **found)
{
    struct counted_run *run = reader->run;
    for (*found = run->modules.items; *found < VEC_END(run->modules); ++*found)
        if ((*found)->description.id == le64toh(header->id))
            return NULL;
    const struct description_header *start = read_part(reader->arena, fd, description_offset(), sizeof *start);
    const uint8_t *description = start && le64toh(start->size) < INT32_MAX
                                     ? read_part(reader->arena, fd, description_offset(), le64toh(start->size))
                                     : NULL;
    struct counted_module module;
    const char *problem = description ? read_description(&module, reader->arena,
                                                         (struct bytes){description, (size_t)le64toh(start->size)})
                                      : cut_short;
    if (problem || module.description.id != le64toh(header->id))
        return problem ? problem : cut_short;
    for (size_t i = 0; i < COUNT_OF(module.paths); i++)
        module.paths[i] = arena_strndup(reader->arena, header->paths[i], strnlen(header->paths[i], COUNTS_PATH_SIZE));
    VEC_PUSH(reader->arena, run->modules, module);
    *found = VEC_END(run->modules) - 1;
    return NULL;
}

static void report_losses(struct diag *diag, const char *path, const struct counts_header *header,
                          struct counted_module *module)
{
    static const char *const causes[LOSS_KINDS] = {
        [LOSS_DISK] = "the disk was full, or a limit on the size of files was reached",
        [LOSS_POOL] = "the file reached its greatest size; train with fewer threads or processes at once",
        [LOSS_THREADS] = "there were more threads and processes at once than sets of counters; train with fewer",
        [LOSS_MEMORY] = "a process had no memory for its counters; raise its limit on address space",
    };
    for (size_t i = 0; i < LOSS_KINDS; i++) {
        if (!header->losses[i])
            continue;
        module->has_losses = true;
        diag_warning(diag, "%s: some counts were lost, so the profile is not exact: %s",
                     module->paths[1][0]   ? module->paths[1]
                     : module->paths[0][0] ? module->paths[0]
                                           : path,
                     causes[i]);
    }
}

/* One from before the file was made anew is of no use. */
static const char *read_base(struct counts_snapshot *base, struct arena *arena, const char *path,
                             const struct counts_header *now)
{
    const int fd = open_to_read(arena_printf(arena, "%s" BASE_SUFFIX, path));
    if (fd < 0)
        return errno == ENOENT ? NULL
                               : arena_printf(arena, "cannot read the record of its last reset: %s", strerror(errno));
    const struct counts_header *header = read_part(arena, fd, 0, sizeof *header);
    const uint8_t *pool = header ? read_part(arena, fd, sizeof *header, le32toh(header->pool_used)) : NULL;
    close(fd);
    if (pool && header->birth == now->birth && header->id == now->id)
        *base = (struct counts_snapshot){header, {pool, le32toh(header->pool_used)}};
    return pool ? NULL : "the record of its last reset is cut short";
}

/* Returns NULL, or why its counts are left out. */
static const char *add_file(const struct folder_reader *reader, const char *path, int fd)
{
    const struct counts_header *header = read_part(reader->arena, fd, 0, sizeof *header);
    const off_t size = lseek(fd, 0, SEEK_END);
    if (size == 0 || (header && !header->id && (!header->magic || le64toh(header->magic) == COUNTS_MAGIC)))
        return header && header->losses[LOSS_MEMORY]
                   ? "its program had no memory for its counters; raise its limit on address space"
                   : "its program found no room for it; the disk was full, or a limit on the size of files was reached";
    char start[sizeof "hotccnt1"] = "";
    if (pread(fd, start, sizeof start - 1, 0) > 0 && strcmp(start, "hotccnt1") == 0)
        return "an older hotcold instrumented its program; link that again";
    if (!header || le64toh(header->magic) != COUNTS_MAGIC)
        return cut_short;
    struct counted_module *module = NULL;
    struct counts_snapshot base = {0};
    const char *problem = find_module(reader, fd, header, &module);
    if (problem || (problem = read_base(&base, reader->arena, path, header)))
        return problem;
    const uint32_t used = le32toh(header->pool_used);
    const struct counts_snapshot now = {header,
                                        {read_part(reader->arena, fd, pool_offset(&module->description), used), used}};
    if ((uint64_t)size != counts_file_size(&module->description) || !now.pool.data || !add_snapshot(module, now, false))
        return cut_short;
    if (base.header && !add_snapshot(module, base, true))
        diag_warning(reader->diag,
                     "%s" BASE_SUFFIX ": it is damaged, so the counts from before the last reset are included", path);
    report_losses(reader->diag, path, header, module);
    reader->run->loads += le32toh(header->loads);
    VEC_PUSH(reader->arena, reader->run->files, (struct counts_file){path, now});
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
    const struct folder_reader reader = {run, arena, diag};
    for (size_t i = 0; i < paths.len; i++) {
        const int fd = open_to_read(paths.items[i]);
        const char *problem =
            fd < 0 ? arena_printf(arena, "cannot read: %s", strerror(errno)) : add_file(&reader, paths.items[i], fd);
        if (problem)
            diag_warning(diag, "%s: its counts are left out: %s", paths.items[i], problem);
        if (fd >= 0)
            close(fd);
    }
    return run->files.len || diag_error(diag, "%s: none of its counts can be read", folder);
}

bool reset_counts(const struct counted_run *run, struct diag *diag)
{
    struct arena *scratch = arena_new();
    struct outfile **outs = ARENA_ARRAY(scratch, struct outfile *, run->files.len);
    bool ok = true;
    for (size_t i = 0; i < run->files.len && ok; i++) {
        const struct counts_file *file = &run->files.items[i];
        struct stat status = {.st_mode = S_IRUSR | S_IWUSR};
        stat(file->path, &status);
        outs[i] = outfile_open(scratch, diag, arena_printf(scratch, "%s" BASE_SUFFIX, file->path),
                               status.st_mode & DEFFILEMODE);
        if (outs[i]) {
            outfile_write(outs[i],
                          (struct bytes){(const uint8_t *)file->snapshot.header, sizeof *file->snapshot.header});
            outfile_write(outs[i], file->snapshot.pool);
        }
        ok = outs[i] && outfile_close(outs[i], diag);
    }
    ok = ok && outfile_commit(outs, run->files.len, diag);
    /* Whoever may read the counts must be able to read these. Only root can give a file away. */
    for (size_t i = 0; i < run->files.len && ok; i++) {
        struct stat status;
        const char *path = arena_printf(scratch, "%s" BASE_SUFFIX, run->files.items[i].path);
        if (stat(run->files.items[i].path, &status) == 0)
            (void)!lchown(path, geteuid() == 0 ? status.st_uid : (uid_t)-1, status.st_gid);
    }
    arena_free(scratch);
    return ok;
}
