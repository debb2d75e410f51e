#include "profile/counters/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>
#include <zlib.h>

#include "base/arith.h"
#include "base/file.h"
#include "profile/counters/interface.h"
#include "profile/counters/targets.h"

#define RECORD_AGAIN "; empty the folder, and run the program again"

uint64_t description_id(struct bytes description)
{
    const size_t skipped = offsetof(struct description_header, size);
    return (uint64_t)(uint32_t)description.len << 32 |
           crc32_z(0, description.data + skipped, description.len - skipped);
}

static void read_names(struct counted_module *module, struct arena *arena, struct cursor *cursor)
{
    const size_t count = cursor_count(cursor, 1);
    for (uint32_t i = 0; i < count && !cursor->failed; i++) {
        const uint64_t distance = cursor_uleb(cursor);
        cursor->failed |= distance > i;
        struct counted_name name = {.body = i};
        if (distance && !cursor->failed) {
            name = module->names.items[i - distance];
        } else {
            name.size = (uint32_t)cursor_uleb(cursor);
            const struct str text = cursor_string(cursor);
            name.text = text.text;
            cursor->failed |= !text.len;
        }
        VEC_PUSH(arena, module->names, name);
    }
}

const char *read_description(struct counted_module *module, struct arena *arena, struct bytes bytes)
{
    enum { MAX_TABLE_SIZE = 1 << 24 };
    struct cursor cursor = cursor_over(bytes);
    if (cursor_uint(&cursor, sizeof(uint64_t), LITTLE_ENDIAN_ORDER) != DESCRIPTION_MAGIC)
        return "it is no description of an instrumented program, or is from another version of hotcold";
    module->id = cursor_uint(&cursor, sizeof(uint64_t), LITTLE_ENDIAN_ORDER);
    if (cursor_uint(&cursor, sizeof(uint64_t), LITTLE_ENDIAN_ORDER) != bytes.len || module->id != description_id(bytes))
        return "it is truncated or damaged, for its checksum is wrong";
    module->slot_count = cursor_uint(&cursor, sizeof(uint64_t), LITTLE_ENDIAN_ORDER);
    module->table_size = cursor_uint(&cursor, sizeof(uint64_t), LITTLE_ENDIAN_ORDER);
    read_names(module, arena, &cursor);
    uint64_t slot = 0;
    while (cursor_left(&cursor)) {
        struct described_function head;
        const struct bytes body = read_function_head(&cursor, &head);
        cursor.failed |= head.name >= module->names.len || head.slot_count > body.len + 1;
        VEC_PUSH(arena, module->functions,
                 (struct counted_function){body, head.name, (uint32_t)slot, head.slot_count, 0, head.has_first_run});
        slot += head.slot_count;
    }
    if (cursor.failed || slot != module->slot_count || slot >= NO_INDEX || module->table_size > MAX_TABLE_SIZE)
        return "it is corrupt";
    module->slots = ARENA_ARRAY(arena, uint64_t, (size_t)slot);
    return NULL;
}

struct counts_file {
    const char *path;
    struct counts_header header;
};

struct counts_files {
    VEC_FIELDS(struct counts_file);
};

static int compare_files(const void *left, const void *right)
{
    const struct counts_file *a = left;
    const struct counts_file *b = right;
    return a->header.process != b->header.process ? COMPARE(a->header.process, b->header.process)
                                                  : strcmp(a->path, b->path);
}

static int is_counts_file(const struct dirent *entry)
{
    return str_ends_with(str_of(entry->d_name), COUNTS_SUFFIX);
}

bool has_counts(const char *folder)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_counts_file, NULL);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return count > 0;
}

static bool add_file(struct counts_files *files, struct arena *arena, struct diag *diag, const char *path)
{
    struct counts_file file = {.path = path};
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const ssize_t got = fd < 0 ? -1 : pread(fd, &file.header, sizeof file.header, 0);
    if (got < 0)
        diag_error(diag, "%s: cannot read: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    /* A process that is just starting has not yet written its header. */
    if (got == 0)
        diag_warning(diag, "%s: it is empty, so one process is not counted; its folder may have been full", path);
    if (got <= 0 || (got == sizeof file.header && file.header.magic == 0))
        return got >= 0;
    if (got != sizeof file.header || le64toh(file.header.magic) != COUNTS_MAGIC)
        return diag_error(
            diag, "%s: these are not the counts of an instrumented program, or they are damaged" RECORD_AGAIN, path);
    file.header.id = le64toh(file.header.id);
    file.header.address = le64toh(file.header.address);
    for (size_t i = 0; i < COUNT_OF(file.header.paths); i++)
        file.header.paths[i][COUNTS_PATH_SIZE - 1] = '\0';
    VEC_PUSH(arena, *files, file);
    return true;
}

static bool list_files(struct counts_files *files, struct arena *arena, struct diag *diag, const char *folder)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_counts_file, alphasort);
    bool ok = count >= 0 || diag_error(diag, "%s: cannot read: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        ok = ok && add_file(files, arena, diag, arena_printf(arena, "%s/%s", folder, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    VEC_SORT(*files, compare_files);
    return ok;
}

static uint32_t module_for(struct counted_run *run, struct arena *arena, struct diag *diag,
                           const struct counts_file *counts)
{
    for (uint32_t i = 0; i < run->modules.len; i++)
        if (run->modules.items[i].id == counts->header.id)
            return i;
    struct counted_module module = {
        .label =
            path_beside(arena, counts->path, arena_printf(arena, "%016" PRIx64 DESCRIPTION_SUFFIX, counts->header.id))};
    const struct file *file = file_open(arena, diag, module.label);
    const char *problem = file ? read_description(&module, arena, file->bytes) : NULL;
    if (file && !problem && module.id != counts->header.id)
        problem = "it describes another program";
    if (problem)
        diag_error(diag, "%s: %s" RECORD_AGAIN, module.label, problem);
    if (!file || problem)
        return NO_INDEX;
    VEC_PUSH(arena, run->modules, module);
    return (uint32_t)run->modules.len - 1;
}

/* The file is sparse, and may be growing. Holes are not read. */
static uint64_t *read_words(struct arena *arena, struct diag *diag, const struct counts_file *file,
                            const struct counted_module *module)
{
    const off_t size = (off_t)counts_size(
        &(struct description_header){.slot_count = module->slot_count, .table_size = module->table_size});
    const int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || lseek(fd, 0, SEEK_END) != size) {
        diag_error(diag, "%s: it is truncated, or cannot be read" RECORD_AGAIN, file->path);
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    uint64_t *words = arena_alloc(arena, (size_t)size, 1);
    for (off_t at = lseek(fd, 0, SEEK_DATA); at >= 0 && at < size; at = lseek(fd, at, SEEK_DATA)) {
        const off_t end = lseek(fd, at, SEEK_HOLE);
        const ssize_t got = end > at && end <= size ? pread(fd, (char *)words + at, (size_t)(end - at), at) : -1;
        if (got <= 0)
            break;
        for (size_t i = (size_t)at / sizeof *words; i < (size_t)(at + got) / sizeof *words; i++)
            words[i] = le64toh(words[i]);
        at += got;
    }
    close(fd);
    return words + COUNTS_PAGE / sizeof *words;
}

/* An indirect branch may lead into any of the process's modules, so they are read together. */
static bool add_process(struct counted_run *run, struct target_resolver *resolver, struct diag *diag,
                        const struct counts_file *files, size_t count)
{
    struct arena *scratch = arena_new();
    struct loaded_module *loaded = ARENA_ARRAY(scratch, struct loaded_module, count);
    bool ok = true;
    for (size_t i = 0; i < count && ok; i++) {
        const uint32_t module = module_for(run, resolver->arena, diag, &files[i]);
        loaded[i] = (struct loaded_module){
            module, &files[i].header,
            module == NO_INDEX ? NULL : read_words(scratch, diag, &files[i], &run->modules.items[module])};
        ok = loaded[i].words != NULL;
    }
    ok = ok && add_process_counts(run, resolver, scratch, diag, loaded, count);
    arena_free(scratch);
    run->processes++;
    return ok;
}

static int compare_targets(const void *left, const void *right)
{
    return COMPARE(((const struct counted_target *)left)->slot, ((const struct counted_target *)right)->slot);
}

bool read_counts_folder(struct counted_run *run, struct arena *arena, struct diag *diag, const char *folder)
{
    *run = (struct counted_run){0};
    struct counts_files files = {0};
    if (!list_files(&files, arena, diag, folder))
        return false;
    if (!files.len)
        return diag_error(diag,
                          "%s: cannot read: Is a directory, and holds no counts; they are written by a program from "
                          "'hotcold link --instrument' that runs with " COUNTS_VARIABLE " set to this folder",
                          folder);
    struct target_resolver resolver = target_resolver_in(arena);
    for (size_t first = 0, end = 0; first < files.len; first = end) {
        while (end < files.len && files.items[end].header.process == files.items[first].header.process)
            end++;
        if (!add_process(run, &resolver, diag, files.items + first, end - first))
            return false;
    }
    for (size_t i = 0; i < run->modules.len; i++)
        VEC_SORT(run->modules.items[i].targets, compare_targets);
    return true;
}
