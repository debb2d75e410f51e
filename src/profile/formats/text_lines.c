#include "profile/formats/text_lines.h"

#include "base/bounds.h"
#include "profile/formats/block_text.h"
#include "profile/model/context.h"

enum {
    MAX_SHORT_DIGITS = 9,                          /* so many cannot overflow 32 bits */
    MAX_PLAIN_LINE_LEN = 3 * MAX_SHORT_DIGITS + 4, /* "line.discriminator: count" and its end */
    TAB_STOP = 8,
    EVICTION_STEP = 1 << 20, /* each eviction is a system call, so parsed text is given back in large pieces */
};

struct text_reader {
    struct profile_builder *builder;
    struct line_reader *lines;
    struct arena *scratch;
    struct index_vec open;      /* the record, then the inlinees that a line could belong to */
    bool spaces_reach_tab_stop; /* in this record; a tab could then stand for one level or for eight */
    VEC(struct profile_count) targets;
    struct map target_by_name;
    struct block_text_reader *blocks;
};

bool take_last_count(struct str *text, uint64_t *count)
{
    const size_t colon = str_find_last(*text, ':');
    if (colon == text->len || !parse_decimal(str_trim(str_from(*text, colon + 1)), count))
        return false;
    *text = str_trim(str_head(*text, colon));
    return true;
}

/* Explains why `text` does not end in ":NUMBER". */
static bool count_error(const struct text_reader *reader, struct str text, const char *expected)
{
    const size_t colon = str_find_last(text, ':');
    if (colon == text.len)
        return line_error(reader->lines, "expected %s, found '%.*s'", expected, STR_ARG(text));
    const struct str after = str_trim(str_from(text, colon + 1));
    if (str_all_digits(after))
        return line_error(reader->lines, "the count %.*s does not fit in 64 bits", STR_ARG(after));
    return line_error(reader->lines, "expected a count after ':', as in %s", expected);
}

static bool starts_with_location(struct str line)
{
    struct location at;
    const size_t colon = str_find(line, ':');
    return colon + 1 < line.len && is_blank(line.text[colon + 1]) && parse_location(str_head(line, colon), &at);
}

static bool read_header(struct text_reader *reader, struct str line)
{
    if (line.text[0] == '!' || starts_with_location(line))
        return line_error(reader->lines, "a line within a record must be indented");
    uint64_t total = 0;
    uint64_t head = 0;
    struct str key = line;
    if (!take_last_count(&key, &head) || !take_last_count(&key, &total))
        return count_error(reader, key, "'function:total:head'");
    if (key.len && key.text[0] == '[' && str_find(key, ']') == key.len)
        return line_error(reader->lines, "the context has no closing ']'");

    const char *problem = NULL;
    const uint32_t node = parse_record_key(reader->builder, key, &problem);
    if (node == NO_INDEX)
        return line_error(reader->lines, "%s", problem);
    builder_add_totals(reader->builder, node, total, head);
    reader->open.len = 0;
    reader->spaces_reach_tab_stop = false;
    VEC_PUSH(reader->scratch, reader->open, node);
    return true;
}

static bool read_metadata(const struct text_reader *reader, uint32_t node, struct str line)
{
    if (str_is(line, "!Flat")) {
        builder_mark_flat(reader->builder, node);
        return true;
    }
    const bool is_checksum = str_starts_with(line, "!CFGChecksum:");
    if (!is_checksum && !str_starts_with(line, "!Attributes:"))
        return line_error(reader->lines, "unknown metadata '%.*s'; expected !CFGChecksum, !Attributes or !Flat",
                          STR_ARG(line));
    uint64_t value = 0;
    if (!parse_decimal(str_trim(str_from(line, str_find(line, ':') + 1)), &value) ||
        (!is_checksum && value > UINT32_MAX))
        return line_error(reader->lines, "expected a %d-bit decimal number after ':'", is_checksum ? 64 : 32);
    if (is_checksum)
        builder_set_checksum(reader->builder, node, value);
    else
        builder_add_attributes(reader->builder, node, (uint32_t)value);
    return true;
}

/* Names may hold colons and spaces: one ends at the first colon that a number and then a blank or the end follow. */
static bool take_target(struct str *rest, struct str *name, uint64_t *count)
{
    for (size_t colon = str_find(*rest, ':'); colon < rest->len;
         colon += 1 + str_find(str_from(*rest, colon + 1), ':')) {
        size_t end = colon + 1;
        while (end < rest->len && is_digit(rest->text[end]))
            end++;
        if (end == colon + 1 || (end < rest->len && !is_blank(rest->text[end])))
            continue;
        if (colon == 0 || !parse_decimal(str_from(str_head(*rest, end), colon + 1), count))
            return false;
        *name = str_head(*rest, colon);
        *rest = str_trim(str_from(*rest, end));
        return true;
    }
    return false;
}

static bool read_targets(struct text_reader *reader, enum count_kind kind, struct profile_count target, struct str rest)
{
    reader->targets.len = 0;
    map_clear(&reader->target_by_name);
    while (rest.len) {
        struct str name;
        if (!take_target(&rest, &name, &target.count))
            return count_error(reader, rest, "'callee:count'");
        if (name.len > MAX_NAME_LENGTH)
            return line_error(reader->lines, "%s", long_name_problem);
        target.name = builder_name(reader->builder, name);
        /* As in LLVM, the last count stands when a line names a target twice. */
        const uint32_t slot = map_intern(&reader->target_by_name, target.name, (uint32_t)reader->targets.len);
        if (slot == reader->targets.len)
            VEC_PUSH(reader->scratch, reader->targets, target);
        reader->targets.items[slot] = target;
    }
    for (size_t i = 0; i < reader->targets.len; i++)
        builder_add_count(reader->builder, kind, reader->targets.items[i]);
    return true;
}

static bool read_inlinee(struct text_reader *reader, uint32_t parent, struct location site, struct str text)
{
    uint64_t total = 0;
    struct str name = text;
    if (!take_last_count(&name, &total) || name.len == 0)
        return count_error(reader, text, "'line: count' or 'line: inlinee:total'");
    if (is_context_key(name) && name.len > 2) /* how LLVM prints an inlinee of a context */
        name = (struct str){name.text + 1, name.len - 2};
    if (name.len > MAX_NAME_LENGTH)
        return line_error(reader->lines, "%s", long_name_problem);
    const uint32_t node =
        builder_child(reader->builder, parent, NODE_INLINEE, site, builder_name(reader->builder, name));
    if (node == NO_INDEX)
        return line_error(reader->lines, "%s", too_deep_problem);
    builder_add_totals(reader->builder, node, total, 0);
    VEC_PUSH(reader->scratch, reader->open, node);
    return true;
}

static bool read_located_line(struct text_reader *reader, uint32_t node, struct str line)
{
    struct profile_count count = {.node = node, .name = NO_INDEX};
    const size_t colon = str_find(line, ':');
    if (colon == line.len || !parse_location(str_head(line, colon), &count.at))
        return line_error(
            reader->lines,
            "expected a location such as '3:' or '3.1:', found '%.*s'; a record's header must not be indented",
            STR_ARG(line));
    if (colon + 1 == line.len)
        return line_error(reader->lines, "expected a count after ':'");
    if (!is_blank(line.text[colon + 1]))
        return line_error(reader->lines, "expected a space after ':'");

    const struct str text = str_trim(str_from(line, colon + 1));
    struct str rest = text;
    const struct str word = str_take_word(&rest);
    if (parse_decimal(word, &count.count)) {
        builder_add_body(reader->builder, node, count.at, count.count);
        return rest.len == 0 || read_targets(reader, COUNT_CALL, count, str_trim(rest));
    }
    if (str_all_digits(word))
        return line_error(reader->lines, "the count %.*s does not fit in 64 bits", STR_ARG(word));
    if (str_is(word, "vtables"))
        return read_targets(reader, COUNT_VTABLE, count, str_trim(rest));
    if (str_find(text, ':') == text.len)
        return line_error(reader->lines, "expected a count after ':', found '%.*s'", STR_ARG(text));
    return read_inlinee(reader, node, count.at, text);
}

/* Closes the inlinees that a line indented by `depth` lies outside. */
static uint32_t open_node_at(struct text_reader *reader, size_t depth)
{
    if (reader->open.len > depth)
        reader->open.len = depth;
    return reader->open.items[reader->open.len - 1];
}

static bool read_line(struct text_reader *reader, struct str line)
{
    line = without_byte_order_mark(line);
    const struct str content = str_trim(line);
    if (content.len == 0 || content.text[0] == '#')
        return builder_read_origin(reader->builder, content) || read_block_comment(reader->blocks, content);
    if (str_find(line, '\0') < line.len)
        return line_error(reader->lines, "a NUL byte in a text profile; the file is corrupt");
    const size_t depth = line.len - content.len;
    if (depth == 0)
        return read_header(reader, content);
    if (reader->open.len == 0)
        return line_error(reader->lines, "an indented line comes before any 'function:total:head' header");
    const bool has_tab = str_find(str_head(line, depth), '\t') < depth;
    if (has_tab && reader->spaces_reach_tab_stop)
        return line_error(reader->lines, "this record is indented by both spaces and tabs, so the line's depth is "
                                         "ambiguous; use one space or one tab for each level");
    reader->spaces_reach_tab_stop |= !has_tab && depth >= TAB_STOP - 1 && reader->open.len >= TAB_STOP - 1;
    const uint32_t node = open_node_at(reader, depth);
    return content.text[0] == '!' ? read_metadata(reader, node, content) : read_located_line(reader, node, content);
}

/* Up to nine digits, which no field overflows. */
static inline bool take_short_number(const char **next, uint32_t *value)
{
    const char *start = *next;
    uint32_t sum = 0;
    for (; is_digit(**next) && *next - start < MAX_SHORT_DIGITS; ++*next)
        sum = 10 * sum + (uint32_t)(**next - '0');
    *value = sum;
    return *next > start;
}

static inline bool take_char(const char **next, char wanted)
{
    if (**next != wanted)
        return false;
    ++*next;
    return true;
}

/* A short cut for nine lines in ten: " 3.1: 25" and the like. Anything else is left for read_line. */
static bool take_plain_body_line(struct text_reader *reader)
{
    struct str *rest = &reader->lines->rest;
    size_t depth = 0;
    while (depth < rest->len && rest->text[depth] == ' ')
        depth++;
    if (depth == 0 || rest->len - depth < MAX_PLAIN_LINE_LEN || reader->open.len == 0)
        return false;
    const char *next = rest->text + depth;
    struct location at = {0, 0};
    uint32_t count = 0;
    if (!take_short_number(&next, &at.line))
        return false;
    if (take_char(&next, '.') && !take_short_number(&next, &at.discriminator))
        return false;
    if (!take_char(&next, ':') || !take_char(&next, ' ') || !take_short_number(&next, &count) ||
        !take_char(&next, reader->lines->terminator))
        return false;
    builder_add_body(reader->builder, open_node_at(reader, depth), at, count);
    *rest = str_from(*rest, (size_t)(next - rest->text));
    reader->lines->number++;
    return true;
}

bool read_text_lines(struct profile_builder *builder, struct line_reader *lines, const struct profile_source *source)
{
    struct text_reader reader = {.builder = builder, .lines = lines, .scratch = arena_new()};
    reader.target_by_name = map_in(reader.scratch);
    reader.blocks = block_text_reader_new(reader.scratch, lines);
    struct str resident = lines->rest;
    bool ok = true;
    while (ok && lines->rest.len) {
        struct str line;
        if (!take_plain_body_line(&reader) && next_line(lines, &line))
            ok = read_line(&reader, line);
        const size_t parsed = resident.len - lines->rest.len;
        if (parsed >= EVICTION_STEP || lines->rest.len == 0) {
            source_evict(source, bytes_of_str(str_head(resident, parsed)));
            resident = lines->rest;
        }
    }
    ok = ok && finish_block_text(reader.blocks, builder);
    arena_free(reader.scratch);
    return ok;
}
