#include "link/driver/map_file.h"

#include "base/text.h"

static bool take_hex(struct str *rest, const char *prefix, uint64_t *value)
{
    struct str word = str_take_word(rest);
    return take_text(&word, prefix) && parse_hex(word, value);
}

/* "ADDRESS LOAD-ADDRESS SIZE ALIGNMENT TEXT", where the text is indented by 8 for an input section. */
static bool read_lld_line(struct str line, struct mapped_section *section)
{
    enum { INPUT_INDENT = 9 };
    uint64_t unused = 0;
    if (!take_hex(&line, "", &section->address) || !take_hex(&line, "", &unused) ||
        !take_hex(&line, "", &section->size) || !take_hex(&line, "", &unused))
        return false;
    const struct str text = str_trim(line);
    if (line.len - text.len == 1)
        section->output = text;
    const size_t colon = find_text(text, ":(");
    if (line.len - text.len != INPUT_INDENT || colon == text.len || !str_ends_with(text, ")"))
        return false;
    section->file = str_head(text, colon);
    section->name = str_from(str_head(text, text.len - 1), colon + 2);
    return true;
}

/* " NAME 0xADDRESS 0xSIZE FILE", where a long name has a line to itself. An output section is not indented. */
static bool read_gnu_line(struct str line, struct mapped_section *section)
{
    if (line.len && !is_blank(line.text[0])) {
        section->output = str_take_word(&line);
        section->name.len = 0;
        return false;
    }
    if (line.len > 1 && !is_blank(line.text[1]))
        section->name = str_take_word(&line);
    if (!take_hex(&line, "0x", &section->address) || !take_hex(&line, "0x", &section->size))
        return false;
    section->file = str_trim(line);
    return section->name.len && section->name.text[0] != '*' && section->file.len && section->file.text[0] != '(';
}

struct link_map map_parse(struct arena *arena, struct str text)
{
    struct link_map map = {0};
    struct line_reader lines = lines_of(NULL, "", text);
    bool (*read_line)(struct str line, struct mapped_section *section) = NULL;
    struct mapped_section section = {0};
    for (struct str line; next_line(&lines, &line);) {
        if (read_line && read_line(line, &section) && section.size)
            VEC_PUSH(arena, map, section);
        else if (str_is(line, "Linker script and memory map") || str_is(line, "Memory map"))
            read_line = read_gnu_line;
        else if (lines.number == 1 && str_starts_with(str_trim(line), "VMA"))
            read_line = read_lld_line;
    }
    return map;
}
