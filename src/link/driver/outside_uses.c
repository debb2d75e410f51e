#include "link/driver/outside_uses.h"

#include <unistd.h>

#include "base/cursor.h"
#include "base/str_map.h"
#include "elf/read/elf_view.h"

struct statement {
    size_t first_use;
    size_t depth;
    const char *assigned; /* or NULL */
    bool has_arithmetic;
};

static bool is_name_char(char c)
{
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c && strchr("_.$@", c)) || (c & 0x80);
}

/* `a = f` only gives f another name. With arithmetic, any name in the statement may be counted from. */
static void end_statement(struct outside_uses *uses, struct statement *statement)
{
    for (struct outside_use *use = VEC_AT(*uses, statement->first_use); use < VEC_END(*uses); use++) {
        use->alias = statement->assigned;
        use->exposure = EXPOSURE_ADDRESS | (statement->has_arithmetic ? EXPOSURE_POINTED_INTO : 0U);
    }
    *statement = (struct statement){.first_use = uses->len};
}

static void take_mark(struct outside_uses *uses, struct statement *statement, char mark)
{
    if (mark == '=' && !statement->assigned && uses->len > statement->first_use)
        statement->assigned = uses->items[--uses->len].name;
    statement->has_arithmetic |= mark == '+' || mark == '-' || mark == '&' || mark == '|';
    statement->depth += mark == '(';
    statement->depth -= mark == ')' && statement->depth;
    if (mark == ';' || mark == '{' || mark == '}' || (mark == ')' && !statement->depth && !statement->assigned))
        end_statement(uses, statement);
}

static void find_uses_in_expressions(struct outside_uses *uses, struct arena *arena, struct str text)
{
    struct statement statement = {.first_use = uses->len};
    while (text.len) {
        size_t len = 0;
        const bool is_quoted = take_text(&text, "\"");
        while (len < text.len && (is_quoted ? text.text[len] != '"' : is_name_char(text.text[len])))
            len++;
        if (len || is_quoted) {
            VEC_PUSH(arena, *uses, (struct outside_use){.name = arena_strndup(arena, text.text, len)});
            len += is_quoted && len < text.len;
        } else if (str_starts_with(text, "/* ") || str_starts_with(text, "/*\n")) {
            len = find_text(text, "*/");
        } else {
            take_mark(uses, &statement, text.text[len++]);
        }
        text = str_from(text, len);
    }
    end_statement(uses, &statement);
}

struct library_reader {
    struct outside_uses *uses;
    struct arena *arena;
    struct string_vec paths;
    struct string_vec needed;
    struct str_map known; /* by the names under which others need them */
};

/* NULL unless it ends within the table. */
static const char *linked_string(const struct elf_view *view, size_t section, uint64_t offset)
{
    const size_t link = view->sections[section].sh_link;
    const struct bytes strings = link < view->section_count ? elf_section_bytes(view, link) : (struct bytes){0};
    return offset < strings.len && strings.data[strings.len - 1] == '\0' ? (const char *)strings.data + offset : NULL;
}

/* A library gets the address of any function that it names, even one that it defines too. */
static void read_symbols(const struct library_reader *reader, const struct elf_view *view, size_t section)
{
    const struct bytes table = elf_section_bytes(view, section);
    for (size_t at = 0; bytes_contain(table, at, sizeof(Elf64_Sym)); at += sizeof(Elf64_Sym)) {
        const char *name = linked_string(view, section, load_uint(table.data + at, sizeof(Elf64_Word), view->order));
        if (name && *name)
            VEC_PUSH(reader->arena, *reader->uses,
                     (struct outside_use){arena_strdup(reader->arena, name), NULL, EXPOSURE_ADDRESS});
    }
}

static void read_dynamic_section(struct library_reader *reader, const struct elf_view *view, size_t section)
{
    for (struct cursor cursor = cursor_over(elf_section_bytes(view, section)); cursor_left(&cursor);) {
        const uint64_t tag = cursor_uint(&cursor, sizeof(Elf64_Xword), view->order);
        const uint64_t value = cursor_uint(&cursor, sizeof(Elf64_Xword), view->order);
        const char *name = tag == DT_NEEDED || tag == DT_SONAME ? linked_string(view, section, value) : NULL;
        if (name && tag == DT_NEEDED)
            VEC_PUSH(reader->arena, reader->needed, arena_strdup(reader->arena, name));
        else if (name)
            str_map_set(&reader->known, str_of(name), 0);
    }
}

static bool read_library(struct library_reader *reader, const char *path)
{
    struct arena *scratch = arena_new();
    struct diag unheard = diag_silent(scratch);
    const struct file *file = file_open(scratch, &unheard, path);
    struct elf_view view;
    const bool is_open = file && elf_view_open(&view, scratch, &unheard, path, file->bytes) && view.is_64;
    bool has_symbols = false;
    for (size_t i = 1; is_open && i < view.section_count; i++) {
        has_symbols |= view.sections[i].sh_type == SHT_DYNSYM;
        if (view.sections[i].sh_type == SHT_DYNSYM)
            read_symbols(reader, &view, i);
        else if (view.sections[i].sh_type == SHT_DYNAMIC)
            read_dynamic_section(reader, &view, i);
    }
    arena_free(scratch);
    VEC_PUSH(reader->arena, reader->paths, path);
    str_map_set(&reader->known, str_of(path_basename(path)), 0);
    return has_symbols;
}

/* One that others need nearly always lies beside one of them. */
static bool read_needed_library(struct library_reader *reader, const char *name)
{
    for (size_t i = 0; i < reader->paths.len; i++) {
        const char *path = path_beside(reader->arena, reader->paths.items[i], name);
        if (access(path, R_OK) == 0)
            return read_library(reader, path);
    }
    return false;
}

void find_uses_in_line(struct outside_uses *uses, struct arena *arena, const struct link_line *line)
{
    for (size_t i = 0; i < line->definitions.len; i++)
        find_uses_in_expressions(uses, arena, str_of(line->definitions.items[i]));
    for (size_t i = 0; i < line->wrapped.len; i++) {
        const char *name = line->wrapped.items[i];
        VEC_PUSH(arena, *uses, (struct outside_use){arena_printf(arena, "__wrap_%s", name), name, 0});
        VEC_PUSH(arena, *uses, (struct outside_use){name, arena_printf(arena, "__real_%s", name), 0});
    }
    for (const struct link_file *file = line->files.items; file < VEC_END(line->files); file++)
        if (file->kind == FILE_SCRIPT)
            find_uses_in_expressions(uses, arena, file->text);
}

bool find_outside_uses(struct outside_uses *uses, struct arena *arena, const struct link_setup *setup)
{
    const struct link_line *line = &setup->line;
    find_uses_in_line(uses, arena, line);
    struct library_reader reader = {.uses = uses, .arena = arena, .known = str_map_copying_in(arena)};
    bool is_complete = true;
    for (const struct link_file *file = line->files.items; file < VEC_END(line->files); file++)
        if (file->kind == FILE_SHARED_LIBRARY)
            is_complete &= read_library(&reader, file->path);
    for (size_t i = 0; i < reader.needed.len && is_complete && setup->linker->reads_needed_libraries; i++)
        if (!str_map_has(&reader.known, str_of(path_basename(reader.needed.items[i]))))
            is_complete = read_needed_library(&reader, reader.needed.items[i]);
    return is_complete;
}
