#include "link/command/search.h"

#include <assert.h>

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "elf/read/elf_view.h"
#include "elf/read/object.h"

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

const char *file_identity(struct arena *arena, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    return arena_printf(arena, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
}

const char *identify_printed(struct arena *arena, struct str name, struct str *member)
{
    *member = str_of("");
    const char *identity = file_identity(arena, arena_strndup(arena, name.text, name.len));
    for (size_t i = name.len; !identity && str_ends_with(name, ")") && i-- > 0;) {
        if (name.text[i] == '(') {
            identity = file_identity(arena, arena_strndup(arena, name.text, i));
            *member = str_from(str_head(name, name.len - 1), i + 1);
        }
    }
    return identity;
}

struct chosen_files chosen_in_trace(struct arena *arena, struct str trace)
{
    struct chosen_files chosen = {.by_identity = str_map_in(arena)};
    struct line_reader lines = lines_of(NULL, "", trace);
    for (struct str line, member; next_line(&lines, &line);) {
        take_text(&line, "trace: ");
        const char *identity = identify_printed(arena, line, &member);
        if (!identity || str_map_has(&chosen.by_identity, str_of(identity)))
            continue;
        str_map_set(&chosen.by_identity, str_of(identity), 0);
        VEC_PUSH(arena, chosen.paths, arena_strndup(arena, line.text, line.len - (member.len ? member.len + 2 : 0)));
    }
    return chosen;
}

bool is_chosen(const struct chosen_files *chosen, const char *path)
{
    const char *identity = file_identity(chosen->by_identity.arena, path);
    return identity && str_map_has(&chosen->by_identity, str_of(identity));
}

static const char *first_chosen(const struct search *search, const struct string_vec *candidates)
{
    for (size_t i = 0; search->chosen && i < candidates->len; i++)
        if (is_chosen(search->chosen, candidates->items[i]))
            return candidates->items[i];
    return candidates->len ? candidates->items[0] : NULL;
}

static void add_candidate(const struct search *search, struct string_vec *candidates, const char *path)
{
    if (path)
        VEC_PUSH(search->arena, *candidates, path);
}

/* Most linkers pass over a library for another machine. */
const char *search_library(struct search *search, const char *name, bool is_static)
{
    struct string_vec candidates = {0};
    for (size_t i = 0; i < search->folders.len; i++) {
        const size_t first = candidates.len;
        if (name[0] != ':' && !is_static)
            add_candidate(search, &candidates, find_in(search, i, "lib", name, ".so"));
        add_candidate(search, &candidates,
                      name[0] == ':' ? find_in(search, i, "", name + 1, "") : find_in(search, i, "lib", name, ".a"));
        if (first || !candidates.len)
            continue;
        const uint32_t target = inspect_file(search->arena, candidates.items[0]).target;
        if (!target || !search->target || target == search->target)
            return candidates.items[0];
        search->is_in_doubt = true;
    }
    return first_chosen(search, &candidates);
}

const char *search_script(const struct search *search, const char *name)
{
    name = expand_sysroot(search, name);
    assert(name);
    const char *path = existing(name);
    for (size_t i = 0; i < search->folders.len && !path && name[0] != '/'; i++)
        path = find_in(search, i, "", name, "");
    return path;
}

static bool is_in_sysroot(const struct search *search, const char *path)
{
    if (!path || !search->sysroot || !*search->sysroot)
        return false;
    const char *root = real_path(search->arena, search->sysroot);
    const char *full = real_path(search->arena, path);
    return root && full && str_starts_with(str_of(full), root) && full[strlen(root)] == '/';
}

/* Some linkers look beside the script first, and some in the working directory. */
const char *search_from_script(struct search *search, const char *script_path, const char *name)
{
    if (name[0] == '/' && is_in_sysroot(search, script_path))
        return existing(arena_printf(search->arena, "%s%s", search->sysroot, name));
    name = expand_sysroot(search, name);
    if (name[0] == '/')
        return existing(name);
    struct string_vec candidates = {0};
    add_candidate(search, &candidates, existing(path_beside(search->arena, script_path, name)));
    add_candidate(search, &candidates, search_script(search, name));
    search->is_in_doubt |= candidates.len == 2 && strcmp(file_identity(search->arena, candidates.items[0]),
                                                         file_identity(search->arena, candidates.items[1])) != 0;
    return first_chosen(search, &candidates);
}

static uint32_t target_of(struct bytes start)
{
    const size_t machine = offsetof(Elf64_Ehdr, e_machine);
    if (!is_elf(start) || start.len < machine + 2)
        return 0;
    return (uint32_t)(load_uint(start.data + EI_CLASS, 2, LITTLE_ENDIAN_ORDER) << 16 |
                      load_uint(start.data + machine, 2, LITTLE_ENDIAN_ORDER));
}

/* That of its first object, which follows the symbol index and the long names. */
static uint32_t archive_target(int fd)
{
    uint8_t head[AR_HEADER_SIZE + sizeof(Elf32_Ehdr)];
    uint64_t offset = AR_MAGIC_SIZE;
    for (int i = 0; i < 3 && pread(fd, head, sizeof head, (off_t)offset) == sizeof head; i++) {
        const uint32_t target = target_of((struct bytes){head + AR_HEADER_SIZE, sizeof(Elf32_Ehdr)});
        uint64_t size = 0;
        if (target || !parse_decimal(str_trim((struct str){(const char *)head + AR_SIZE_OFFSET, AR_SIZE_WIDTH}), &size))
            return target;
        offset += AR_HEADER_SIZE + size + size % 2;
    }
    return 0;
}

struct link_file inspect_file(struct arena *arena, const char *path)
{
    struct link_file file = {.path = path, .kind = FILE_OTHER};
    const int fd = existing(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return file;
    uint8_t head[sizeof(Elf64_Ehdr)];
    const ssize_t got = pread(fd, head, sizeof head, 0);
    const struct bytes start = {head, got > 0 ? (size_t)got : 0};
    struct buffer text = buffer_in(arena);
    file.target = is_archive(start) ? archive_target(fd) : target_of(start);
    if (is_archive(start) || is_bitcode(start) || elf_file_type(start) == ET_REL) {
        file.kind = FILE_CODE;
    } else if (is_elf(start)) {
        file.kind = elf_file_type(start) == ET_DYN ? FILE_SHARED_LIBRARY : FILE_OTHER;
    } else if (start.len && !memchr(head, '\0', start.len) && read_to_end(fd, &text)) {
        file.kind = FILE_SCRIPT;
        file.text = buffer_str(&text);
    }
    close(fd);
    return file;
}
