#include "link/search.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "input/elf_view.h"
#include "input/object.h"

static const char *existing(const char *path)
{
    return is_regular_file(path) ? path : NULL;
}

static const char *expand_sysroot(const struct search *search, const char *path)
{
    const size_t len = path[0] == '=' ? 1 : str_starts_with(str_of(path), "$SYSROOT") ? strlen("$SYSROOT") : 0;
    return len ? arena_printf(search->arena, "%s%s", search->sysroot ? search->sysroot : "", path + len) : path;
}

void search_add(struct search *search, const char *folder)
{
    VEC_PUSH(search->arena, search->folders, folder);
}

static const char *find_in(const struct search *search, size_t folder, const char *before, const char *name,
                           const char *after)
{
    return existing(arena_printf(search->arena, "%s/%s%s%s", expand_sysroot(search, search->folders.items[folder]),
                                 before, name, after));
}

const char *search_library(const struct search *search, const char *name, bool is_static)
{
    const char *path = NULL;
    for (size_t i = 0; i < search->folders.len && !path; i++) {
        if (name[0] != ':' && !is_static)
            path = find_in(search, i, "lib", name, ".so");
        if (!path)
            path = name[0] == ':' ? find_in(search, i, "", name + 1, "") : find_in(search, i, "lib", name, ".a");
    }
    return path;
}

static bool is_in_sysroot(const struct search *search, const char *path)
{
    if (!path || !search->sysroot || !*search->sysroot)
        return false;
    char *root = realpath(search->sysroot, NULL);
    char *full = realpath(path, NULL);
    const bool is_within = root && full && str_starts_with(str_of(full), root) && full[strlen(root)] == '/';
    free(root);
    free(full);
    return is_within;
}

const char *search_from_script(const struct search *search, const char *script_path, const char *name)
{
    if (name[0] == '/' && is_in_sysroot(search, script_path))
        return existing(arena_printf(search->arena, "%s%s", search->sysroot, name));
    name = expand_sysroot(search, name);
    if (name[0] == '/')
        return existing(name);
    const char *path = script_path ? existing(path_beside(search->arena, script_path, name)) : NULL;
    path = path ? path : existing(name);
    for (size_t i = 0; i < search->folders.len && !path; i++)
        path = find_in(search, i, "", name, "");
    return path;
}

struct link_file inspect_file(struct arena *arena, const char *path, bool *is_shared_library)
{
    struct link_file file = {.path = path, .kind = FILE_OTHER};
    const int fd = existing(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return file;
    uint8_t head[sizeof(Elf64_Ehdr)];
    const ssize_t got = pread(fd, head, sizeof head, 0);
    const struct bytes start = {head, got > 0 ? (size_t)got : 0};
    struct buffer text = buffer_in(arena);
    if (is_archive(start) || is_bitcode(start) || elf_file_type(start) == ET_REL) {
        file.kind = FILE_CODE;
    } else if (is_elf(start)) {
        *is_shared_library |= elf_file_type(start) == ET_DYN;
    } else if (start.len && !memchr(head, '\0', start.len) && read_to_end(fd, &text)) {
        file.kind = FILE_SCRIPT;
        file.text = buffer_str(&text);
        file.script = ld_script_scan(arena, file.text);
    }
    close(fd);
    return file;
}
