#include "tool/optimise/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <linux/limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/outfile.h"
#include "profile/counters/import.h"
#include "tool/optimise/events.h"
#include "tool/optimise/records.h"

/* The journal's records: one of these words, and for the first three a path. */
#define JOURNAL_KEPT "kept"
#define JOURNAL_TEMPORARY "temporary"
#define JOURNAL_FOLDER "folder"
#define JOURNAL_UNSETTLED "unsettled"
#define JOURNAL_SETTLED "settled"

static const char *journal_path(struct arena *arena, const char *store)
{
    return arena_printf(arena, "%s/journal", store);
}

static const char *kept_path(struct arena *arena, const char *store, size_t file, enum version version)
{
    return arena_printf(arena, "%s/tree-%d-%zu", store, (int)version, file);
}

static bool note(const struct tree *tree, const struct string_vec *record)
{
    return append_record(tree->diag, journal_path(tree->arena, tree->store), record);
}

bool have_same_contents(const char *a, const char *b)
{
    struct arena *arena = arena_new();
    struct diag unheard = diag_silent(arena);
    const struct file *one = file_open(arena, &unheard, a);
    const struct file *other = file_open(arena, &unheard, b);
    const bool are_same = one && other && str_equal(str_of_bytes(one->bytes), str_of_bytes(other->bytes));
    arena_free(arena);
    return are_same;
}

/* A new owner clears set-user-ID and capabilities, so it comes first. */
static void dress_as(const char *model, const char *path)
{
    struct stat status;
    if (stat(model, &status) != 0)
        return;
    (void)!chown(path, status.st_uid, status.st_gid);
    chmod(path, status.st_mode & ALLPERMS);
    struct arena *arena = arena_new();
    char *names = arena_alloc_raw(arena, XATTR_LIST_MAX, 1);
    char *value = arena_alloc_raw(arena, XATTR_SIZE_MAX, 1);
    const ssize_t len = listxattr(model, names, XATTR_LIST_MAX);
    for (const char *name = names; len > 0 && name < names + len; name += strlen(name) + 1) {
        const ssize_t size = getxattr(model, name, value, XATTR_SIZE_MAX);
        if (size >= 0)
            setxattr(path, name, value, (size_t)size, 0);
    }
    arena_free(arena);
    utimensat(AT_FDCWD, path, (const struct timespec[]){status.st_atim, status.st_mtim}, 0);
}

static bool copy_dressed(struct diag *diag, const char *from, const char *to)
{
    if (!copy_file(diag, from, to))
        return false;
    dress_as(from, to);
    return true;
}

bool tree_open(struct tree *tree, struct arena *arena, struct diag *diag, const char *store)
{
    *tree = (struct tree){arena, diag, store, .file_by_path = str_map_in(arena),
                          .file_by_inode = str_map_copying_in(arena)};
    return write_output(diag, journal_path(arena, store), (struct bytes){0});
}

static bool make_parent(const struct tree *tree, const char *path)
{
    return tree_make_folder(tree, arena_strndup(tree->arena, path, str_find_last(str_of(path), '/')));
}

bool tree_make_folder(const struct tree *tree, const char *path)
{
    if (!*path || access(path, F_OK) == 0)
        return true;
    return make_parent(tree, path) && note(tree, FIELDS(JOURNAL_FOLDER, path)) &&
           (mkdir(path, S_IRWXU) == 0 ||
            diag_error(tree->diag, "%s: cannot make this folder again: %s", path, strerror(errno)));
}

/* The plain file itself goes to the store, and a copy takes its place. */
static bool guard_new(struct tree *tree, const char *path)
{
    const uint32_t index = (uint32_t)tree->files.len;
    const char *kept = kept_path(tree->arena, tree->store, index, VERSION_PLAIN);
    struct stat status = {0};
    struct tree_file file = {path, index, lstat(path, &status) != 0};
    str_map_set(&tree->file_by_path, str_of(path), index);
    const uint64_t inode[] = {status.st_dev, status.st_ino};
    if (!file.is_temporary)
        file.twin = str_map_intern(&tree->file_by_inode, WORDS_KEY(inode), index);
    VEC_PUSH(tree->arena, tree->files, file);
    if (file.is_temporary)
        return note(tree, FIELDS(JOURNAL_TEMPORARY, path));
    unlink(kept);
    return (linkat(AT_FDCWD, path, AT_FDCWD, kept, 0) == 0 || copy_dressed(tree->diag, path, kept)) &&
           note(tree, FIELDS(JOURNAL_KEPT, path)) && copy_dressed(tree->diag, kept, path);
}

bool tree_guard(struct tree *tree, const char *path)
{
    cleanup_lock();
    const bool ok =
        make_parent(tree, path) && (str_map_has(&tree->file_by_path, str_of(path)) || guard_new(tree, path));
    cleanup_unlock();
    return ok;
}

const char *tree_plain_copy(const struct tree *tree, const char *path)
{
    const uint32_t index = str_map_get(&tree->file_by_path, str_of(path));
    return index == NO_INDEX || tree->files.items[index].is_temporary
               ? NULL
               : kept_path(tree->arena, tree->store, index, VERSION_PLAIN);
}

/* Gives a file its plain self's time and so on. */
static void tree_dress(const struct tree *tree, const char *path)
{
    const char *plain = tree_plain_copy(tree, path);
    if (plain)
        dress_as(plain, path);
}

bool tree_keep(const struct tree *tree, enum version version)
{
    bool ok = true;
    for (size_t i = 0; ok && i < tree->files.len; i++)
        ok = tree->files.items[i].is_temporary ||
             copy_file(tree->diag, tree->files.items[i].path, kept_path(tree->arena, tree->store, i, version));
    return ok;
}

static bool put_file(const struct tree *tree, size_t index, enum version version)
{
    const struct tree_file *file = &tree->files.items[index];
    if (file->is_temporary)
        return true;
    if (file->twin != index && unlink(file->path) == 0 && link(tree->files.items[file->twin].path, file->path) == 0)
        return true;
    if (!copy_file(tree->diag, kept_path(tree->arena, tree->store, index, version), file->path))
        return false;
    tree_dress(tree, file->path);
    return true;
}

bool tree_put(const struct tree *tree, enum version version)
{
    bool ok = true;
    for (size_t i = 0; ok && i < tree->files.len; i++) {
        cleanup_lock();
        ok = put_file(tree, i, version);
        cleanup_unlock();
    }
    return ok;
}

bool tree_unsettle(const struct tree *tree)
{
    return note(tree, FIELDS(JOURNAL_UNSETTLED));
}

struct journal {
    struct string_vec files;
    struct string_vec kinds; /* by file */
    struct string_vec folders;
    bool is_settled;
};

static struct journal read_journal(struct arena *arena, const char *store)
{
    struct journal journal = {0};
    struct diag unheard = diag_silent(arena);
    const struct file *file = file_open(arena, &unheard, journal_path(arena, store));
    struct string_vec record = {0};
    for (struct str rest = file ? str_of_bytes(file->bytes) : str_of(""); take_record(&rest, arena, &record);) {
        if (record.len == 1) {
            journal.is_settled = strcmp(record.items[0], JOURNAL_SETTLED) == 0;
        } else if (record.len == 2 && strcmp(record.items[0], JOURNAL_FOLDER) == 0) {
            VEC_PUSH(arena, journal.folders, record.items[1]);
        } else if (record.len == 2) {
            VEC_PUSH(arena, journal.kinds, record.items[0]);
            VEC_PUSH(arena, journal.files, record.items[1]);
        }
    }
    return journal;
}

static void remove_temporaries(const struct journal *journal)
{
    for (size_t i = 0; i < journal->files.len; i++)
        if (strcmp(journal->kinds.items[i], JOURNAL_TEMPORARY) == 0)
            unlink(journal->files.items[i]);
    for (size_t i = journal->folders.len; i-- > 0;)
        rmdir(journal->folders.items[i]);
}

bool tree_settle(const struct tree *tree)
{
    const struct journal journal = read_journal(tree->arena, tree->store);
    cleanup_lock();
    remove_temporaries(&journal);
    for (size_t i = 0; i < tree->files.len; i++)
        tree_dress(tree, tree->files.items[i].path);
    cleanup_unlock();
    return note(tree, FIELDS(JOURNAL_SETTLED));
}

static bool have_same_time(const char *a, const char *b)
{
    struct stat one;
    struct stat other;
    return stat(a, &one) == 0 && stat(b, &other) == 0 && one.st_mtim.tv_sec == other.st_mtim.tv_sec &&
           one.st_mtim.tv_nsec == other.st_mtim.tv_nsec;
}

/* One that was stripped or patched on its way has nothing to be replaced with. */
static void replace_counting_copy(struct arena *arena, struct diag *diag, const char *store,
                                  const struct journal *journal, const char *path)
{
    for (size_t i = 0; i < journal->files.len; i++) {
        if (have_same_contents(path, kept_path(arena, store, i, VERSION_COUNTING))) {
            copy_dressed(diag, journal->files.items[i], path);
            return;
        }
    }
    const uint64_t build = counting_build_id(path);
    for (size_t i = 0; i < journal->files.len; i++) {
        if (counting_build_id(kept_path(arena, store, i, VERSION_COUNTING)) == build) {
            unlink(path);
            diag_warning(diag, "%s: removed, since the training made it from the counting build of %s", path,
                         journal->files.items[i]);
            return;
        }
    }
}

static void find_counting_copies(struct arena *arena, struct diag *diag, const char *store,
                                 const struct journal *journal)
{
    struct stat started;
    bool has_counted = false;
    for (size_t i = 0; i < journal->files.len && !has_counted; i++)
        has_counted = is_regular_file(kept_path(arena, store, i, VERSION_COUNTING));
    if (!has_counted || stat(arena_printf(arena, "%s/" STARTED_NAME, store), &started) != 0)
        return;
    FTS *walk = fts_open((char *[]){arena_strndup(arena, store, (size_t)(path_basename(store) - store)), NULL},
                         FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    for (FTSENT *entry = NULL; walk && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_D && strcmp(entry->fts_name, path_basename(store)) == 0)
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F && entry->fts_statp->st_ctim.tv_sec >= started.st_mtim.tv_sec &&
                 counting_build_id(entry->fts_path))
            replace_counting_copy(arena, diag, store, journal, entry->fts_path);
    }
    if (walk)
        fts_close(walk);
}

void replace_counting_copies(const struct tree *tree)
{
    const struct journal journal = read_journal(tree->arena, tree->store);
    find_counting_copies(tree->arena, tree->diag, tree->store, &journal);
}

void forget_tree(const char *store)
{
    struct arena *arena = arena_new();
    unlink(journal_path(arena, store));
    arena_free(arena);
}

bool restore_tree(const char *store, bool time_has_passed)
{
    struct arena *arena = arena_new();
    struct diag diag = {0};
    const struct journal journal = read_journal(arena, store);
    const bool may_be_rebuilt = time_has_passed && journal.is_settled;
    bool ok = true;
    for (size_t i = 0; i < journal.files.len; i++) {
        const char *kept = kept_path(arena, store, i, VERSION_PLAIN);
        const char *path = journal.files.items[i];
        if (strcmp(journal.kinds.items[i], JOURNAL_KEPT) == 0 && is_regular_file(kept) &&
            (!may_be_rebuilt || have_same_time(kept, path)) && rename(kept, path) != 0 && errno != ENOENT)
            ok = copy_dressed(&diag, kept, path) && ok;
    }
    if (!may_be_rebuilt)
        remove_temporaries(&journal);
    find_counting_copies(arena, &diag, store, &journal);
    if (ok)
        forget_tree(store);
    else
        diag_error(&diag, "%s: it still holds plain outputs; run 'hotcold optimise' again to put them back", store);
    arena_free(arena);
    return ok;
}
