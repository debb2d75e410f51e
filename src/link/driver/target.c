/*
 * The linker writes a draft with the output's base name, in a new folder beside the output, and a rename then puts it
 * in place. The driver keeps its own -o, from which it names side files. clang removes that file when its linker fails,
 * so the old one also gets a second name in the folder.
 *
 * Some links depend on the output's whole path: gold and lld record it in a library that has versions but no soname,
 * and some options make files beside it. These write in place, and a copy of the old file waits in the folder.
 */
#include "link/driver/target.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/outfile.h"
#include "base/process.h"
#include "elf/read/elf_view.h"

#define OLD_NAME ".hotcold-old"

static const char *old_path(struct arena *arena, const struct link_target *target)
{
    return arena_printf(arena, "%s/" OLD_NAME, target->folder);
}

/* Where no folder can be made, the linker will most likely fail too, and say why. */
static bool keep_old(struct link_target *target, const struct workspace *workspace, const char *path)
{
    if (!path || !is_replaceable(path))
        return true;
    target->path = path;
    target->scratch = temporary_folder_beside(workspace->arena, path, &target->folder);
    if (!target->scratch)
        return true;
    const char *old = old_path(workspace->arena, target);
    struct stat status;
    const bool exists = lstat(path, &status) == 0;
    if (exists && linkat(AT_FDCWD, path, AT_FDCWD, old, 0) != 0 && S_ISREG(status.st_mode) &&
        !copy_file(workspace->diag, path, old))
        return false;
    cleanup_lock();
    target->undo = exists ? cleanup_add_move(old, path) : cleanup_add(path);
    cleanup_unlock();
    return true;
}

/* A script may go on to strip or sign the file that its -o names. Launchers and their settings come first. */
static bool runs_script(struct arena *arena, const struct user_command *command)
{
    for (const struct word *word = command->words.items; word < VEC_END(command->words); word++) {
        if (word > command->words.items && word->kind != (command->is_bare_linker ? WORD_DRIVER : WORD_OPERAND))
            continue;
        const char *program = find_program(arena, word->text);
        const int fd =
            program || is_regular_file(word->text) ? open(program ? program : word->text, O_RDONLY | O_CLOEXEC) : -1;
        if (fd < 0)
            continue;
        char start[2];
        const bool is_script = read(fd, start, sizeof start) == sizeof start && memcmp(start, "#!", sizeof start) == 0;
        close(fd);
        if (is_script || !program)
            return is_script;
    }
    return false;
}

/* If the draft would not do, the link is repeated, and a pipe would then be empty. */
static bool may_read_pipe(const struct link_setup *setup)
{
    for (const struct word *word = setup->command.words.items; word < VEC_END(setup->command.words); word++)
        if (strcmp(word->text, "-") == 0 || strstr(word->text, "/dev/stdin") || strstr(word->text, "/dev/fd/") ||
            strstr(word->text, "/proc/self/fd/"))
            return true;
    return false;
}

static bool updates_old_output(const struct driver_answer *driver)
{
    for (size_t i = 0; i < driver->linker_words.len; i++)
        if (str_starts_with(str_of(driver->linker_words.items[i]), "--incremental"))
            return true;
    return false;
}

/* Our -o would overrule its OUTPUT command. */
static bool script_names_output(const struct link_line *line)
{
    for (const struct link_file *file = line->files.items; file < VEC_END(line->files); file++)
        if (file->kind == FILE_SCRIPT && (has_text(file->text, "OUTPUT(") || has_text(file->text, "OUTPUT (")))
            return true;
    return false;
}

bool target_open(struct link_target *target, struct link_setup *setup)
{
    struct workspace *workspace = &setup->workspace;
    if (!keep_old(target, workspace, setup->line.output ? setup->line.output : command_output(&setup->command)))
        return false;
    if (target->scratch && setup->linker && !runs_script(workspace->arena, &setup->command) && !may_read_pipe(setup) &&
        !updates_old_output(&setup->driver) && !script_names_output(&setup->line)) {
        target->draft = arena_printf(workspace->arena, "%s/%s", target->folder, path_basename(target->path));
        workspace->draft_folder = arena_printf(workspace->arena, "%s/", path_basename(target->folder));
    }
    return true;
}

/* The linker may write over the old file's bytes, as mold does. A second name for them is then not enough. */
bool target_write_in_place(struct link_target *target, const struct workspace *workspace)
{
    target->draft = NULL;
    if (!target->scratch)
        return true;
    const char *old = old_path(workspace->arena, target);
    struct stat status;
    return lstat(old, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink == 1 ||
           copy_file(workspace->diag, old, old);
}

static bool has_side_files(const struct link_target *target)
{
    DIR *folder = opendir(target->folder);
    if (!folder)
        return true;
    bool is_found = false;
    for (const struct dirent *entry = NULL; !is_found && (entry = readdir(folder));) {
        const struct str name = str_of(entry->d_name);
        is_found = !str_is(name, ".") && !str_is(name, "..") && !str_is(name, OLD_NAME) &&
                   !str_is(name, path_basename(target->draft));
    }
    closedir(folder);
    return is_found;
}

/* Only ELF's string tables can be searched. An S-record file, for one, has its name in hexadecimal. */
static bool may_hold_own_path(const struct link_target *target)
{
    struct arena *arena = arena_new();
    struct diag quiet = diag_silent(arena);
    const struct file *file = file_open(arena, &quiet, target->draft);
    struct elf_view view = {0};
    bool may_hold = !file || !is_elf(file->bytes) || !elf_view_open(&view, arena, &quiet, file->path, file->bytes) ||
                    view.section_count == 0;
    for (size_t i = 1; !may_hold && i < view.section_count; i++)
        may_hold = view.sections[i].sh_type == SHT_STRTAB &&
                   has_text(str_of_bytes(elf_section_bytes(&view, i)), path_basename(target->folder));
    arena_free(arena);
    return may_hold;
}

bool target_draft_will_do(const struct link_target *target)
{
    return !has_side_files(target) && !may_hold_own_path(target);
}

void target_restore(struct link_target *target)
{
    cleanup_lock();
    if (target->undo)
        cleanup_remove_now(target->undo);
    if (target->scratch)
        cleanup_remove_now(target->scratch);
    cleanup_unlock();
    *target = (struct link_target){0};
}

/* Needs the lock. */
static void forget_old(struct link_target *target)
{
    if (target->undo)
        cleanup_forget(target->undo);
    target->undo = NULL;
}

/* Renaming over a file makes ext4 start writing the new one out, which no linker waits for. */
static bool put_draft_in_place(const struct link_target *target)
{
    struct stat status;
    return (lstat(target->path, &status) == 0 && S_ISREG(status.st_mode) &&
            renameat2(AT_FDCWD, target->draft, AT_FDCWD, target->path, RENAME_EXCHANGE) == 0) ||
           rename(target->draft, target->path) == 0;
}

bool target_accept(struct link_target *target, struct diag *diag)
{
    cleanup_lock();
    const bool ok = !target->draft || put_draft_in_place(target) ||
                    diag_error(diag, "%s: cannot replace: %s", target->path, strerror(errno));
    if (ok)
        forget_old(target);
    target_restore(target);
    cleanup_unlock();
    return ok;
}

void target_remove(struct link_target *target)
{
    cleanup_lock();
    forget_old(target);
    if (target->path)
        unlink(target->path);
    target_restore(target);
    cleanup_unlock();
}
