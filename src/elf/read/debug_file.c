#include "elf/read/debug_file.h"

#include <sys/stat.h>
#include <zlib.h>

#include "base/arith.h"
#include "base/vec.h"

#define DEFAULT_DEBUG_ROOT "/usr/lib/debug"

struct identity {
    const struct elf_view *view;
    const char *build_id;  /* or NULL */
    const char *link_name; /* or NULL */
    uint64_t link_crc;
};

static struct bytes find_build_id(const struct elf_view *view, size_t index)
{
    struct cursor notes = cursor_over(elf_section_bytes(view, index));
    while (cursor_left(&notes)) {
        const uint64_t name_size = cursor_uint(&notes, 4, view->order);
        const uint64_t size = cursor_uint(&notes, 4, view->order);
        const uint64_t type = cursor_uint(&notes, 4, view->order);
        const struct bytes name = cursor_take(&notes, align_up(name_size, 4));
        const struct bytes id = cursor_take(&notes, size);
        if (type == NT_GNU_BUILD_ID && bytes_start_with(name, ELF_NOTE_GNU))
            return id;
        cursor_take(&notes, align_up(size, 4) - size);
    }
    return (struct bytes){0};
}

const char *build_id_of(struct arena *arena, const struct elf_view *view)
{
    struct bytes id = {0};
    for (size_t i = 1; i < view->section_count && !id.len; i++)
        if (view->sections[i].sh_type == SHT_NOTE)
            id = find_build_id(view, i);
    struct buffer hex = buffer_in(arena);
    for (size_t i = 0; i < id.len; i++)
        buffer_printf(&hex, "%02x", id.data[i]);
    return id.len ? buffer_text(&hex) : NULL;
}

static struct identity identify(struct arena *arena, const struct elf_view *view)
{
    struct identity identity = {.view = view, .build_id = build_id_of(arena, view)};
    for (size_t i = 1; i < view->section_count; i++) {
        if (strcmp(elf_section_name(view, i), ".gnu_debuglink") != 0)
            continue;
        struct cursor link = cursor_over(elf_section_bytes(view, i));
        const struct str name = cursor_string(&link);
        cursor_take(&link, align_up(link.offset, 4) - link.offset);
        identity.link_crc = cursor_uint(&link, 4, view->order);
        identity.link_name = link.failed || !name.len ? NULL : name.text;
    }
    return identity;
}

static size_t next_code_section(const struct elf_view *view, size_t index)
{
    do
        index++;
    while (index < view->section_count && !elf_is_code(view, index));
    return index;
}

/* All that can be checked when the binary has neither a build id nor a debuglink. */
static bool has_same_code_sections(const struct elf_view *a, const struct elf_view *b)
{
    size_t i = next_code_section(a, 0);
    size_t k = next_code_section(b, 0);
    for (; i < a->section_count && k < b->section_count; i = next_code_section(a, i), k = next_code_section(b, k))
        if (a->sections[i].sh_addr != b->sections[k].sh_addr || a->sections[i].sh_size != b->sections[k].sh_size)
            return false;
    return i >= a->section_count && k >= b->section_count;
}

/* Returns NULL, or why `file` does not belong to the binary. */
static const char *find_mismatch(struct arena *arena, const struct identity *binary, const struct file *file)
{
    struct diag ignored = diag_silent(arena);
    struct elf_view view;
    if (!is_elf(file->bytes) || !elf_view_open(&view, arena, &ignored, file->path, file->bytes))
        return "it is not a sound ELF file";
    const char *build_id = build_id_of(arena, &view);
    if (binary->build_id && build_id && strcmp(binary->build_id, build_id) != 0)
        return arena_printf(arena, "its build id is %s, not %s", build_id, binary->build_id);
    if (binary->build_id && !build_id)
        return arena_printf(arena, "it lacks the build id %s", binary->build_id);
    /* A matching build id is enough: compressing a debug file changes its checksum, but not what it describes. */
    if (!binary->build_id && binary->link_name && crc32_z(0, file->bytes.data, file->bytes.len) != binary->link_crc)
        return "its CRC is not the one in .gnu_debuglink";
    return has_same_code_sections(binary->view, &view) ? NULL : "its code sections differ";
}

const struct file *debug_file_open(struct arena *arena, struct diag *diag, const struct elf_view *binary,
                                   const char *path)
{
    const struct identity identity = identify(arena, binary);
    const struct file *file = file_open(arena, diag, path);
    const char *mismatch = file ? find_mismatch(arena, &identity, file) : NULL;
    if (mismatch)
        diag_error(diag, "%s: does not match %s: %s; use the debug file of the same build", path, binary->label,
                   mismatch);
    return mismatch ? NULL : file;
}

static struct string_vec debug_roots(struct arena *arena)
{
    const char *setting = getenv("HOTCOLD_DEBUG_DIRS");
    struct string_vec roots = {0};
    for (struct str rest = str_of(setting ? setting : DEFAULT_DEBUG_ROOT); rest.len;) {
        const size_t len = str_find(rest, ':');
        if (len)
            VEC_PUSH(arena, roots, arena_strndup(arena, rest.text, len));
        rest = str_from(rest, len + (len < rest.len));
    }
    return roots;
}

/* The places that gdb tries, in its order. */
static struct string_vec list_candidates(struct arena *arena, const struct identity *binary)
{
    const struct string_vec roots = debug_roots(arena);
    struct string_vec paths = {0};
    for (size_t i = 0; i < roots.len && binary->build_id; i++)
        VEC_PUSH(
            arena, paths,
            arena_printf(arena, "%s/.build-id/%.2s/%s.debug", roots.items[i], binary->build_id, binary->build_id + 2));
    const char *real = binary->link_name ? real_path(arena, binary->view->label) : NULL;
    if (!real)
        return paths;
    const char *beside = path_beside(arena, real, binary->link_name);
    VEC_PUSH(arena, paths, beside);
    VEC_PUSH(arena, paths, path_beside(arena, real, arena_printf(arena, ".debug/%s", binary->link_name)));
    for (size_t i = 0; i < roots.len; i++)
        VEC_PUSH(arena, paths, arena_printf(arena, "%s%s", roots.items[i], beside));
    return paths;
}

/* A debuglink may give the binary's own name, for a file in another folder. */
static bool is_other_file(const char *path, const char *binary)
{
    struct stat status;
    struct stat own;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           (stat(binary, &own) != 0 || own.st_dev != status.st_dev || own.st_ino != status.st_ino);
}

const struct file *debug_file_find(struct arena *arena, struct diag *diag, const struct elf_view *binary)
{
    const struct identity identity = identify(arena, binary);
    const struct string_vec paths = list_candidates(arena, &identity);
    for (size_t i = 0; i < paths.len; i++) {
        if (!is_other_file(paths.items[i], binary->label))
            continue;
        struct diag ignored = diag_holding(diag, arena);
        const struct file *file = file_open(arena, &ignored, paths.items[i]);
        const char *mismatch = file ? find_mismatch(arena, &identity, file) : "it cannot be read";
        if (!mismatch)
            return file;
        diag_warning(diag, "%s: ignored, since it does not match %s: %s", paths.items[i], binary->label, mismatch);
    }
    return NULL;
}
