#include "profile/import/perf_line.h"

#include "base/vec.h"

/* perf pads an address to 16 columns, which tells it from the other numbers and from a command such as "dd". */
enum { ADDRESS_WIDTH = 16, MIN_BARE_ADDRESS_DIGITS = 4 };

static bool has_hex_prefix(struct str text)
{
    return str_starts_with(text, "0x") || str_starts_with(text, "0X");
}

/* Takes a hex number, with or without its 0x, off the front of `rest`. */
static bool take_hex(struct str *rest, uint64_t *value)
{
    const struct str digits = has_hex_prefix(*rest) ? str_from(*rest, 2) : *rest;
    size_t len = 0;
    while (len < digits.len && parse_hex((struct str){digits.text + len, 1}, value))
        len++;
    *rest = str_from(digits, len);
    return parse_hex(str_head(digits, len), value);
}

static bool is_hex(struct str word)
{
    uint64_t value = 0;
    return take_hex(&word, &value) && word.len == 0;
}

/* Where the bracket opens that closes at the end of `text`, or text.len. */
static size_t find_last_group(struct str text)
{
    size_t depth = 0;
    for (size_t i = text.len; str_ends_with(text, ")") && i-- > 0;) {
        depth += text.text[i] == ')';
        if (text.text[i] == '(' && --depth == 0)
            return i;
    }
    return text.len;
}

static struct str without_deleted_mark(struct str path)
{
    return str_ends_with(path, " (deleted)") ? str_head(path, path.len - strlen(" (deleted)")) : path;
}

static struct perf_frame parse_frame(struct str text)
{
    struct perf_frame frame = {.symbol_offset = UINT64_MAX, .module = str_head(text, 0)};
    take_hex(&text, &frame.address);
    /* A symbol may end in brackets too, but with no blank before them. */
    const size_t group = find_last_group(text);
    if (group > 0 && group < text.len && is_blank(text.text[group - 1])) {
        const struct str inside = str_from(str_head(text, text.len - 1), group + 1);
        frame.is_inlined = str_is(inside, "inlined");
        frame.module = frame.is_inlined ? frame.module : without_deleted_mark(inside);
        text = str_head(text, group);
    }
    text = str_trim(text);
    const size_t plus = str_find_last(text, '+');
    struct str offset = str_from(text, plus < text.len ? plus + 1 : plus);
    if (has_hex_prefix(offset) && is_hex(offset) && take_hex(&offset, &frame.symbol_offset))
        text = str_head(text, plus);
    frame.symbol = str_is(text, "[unknown]") ? str_head(text, 0) : text;
    return frame;
}

static bool take_branch_end(struct str *rest, struct perf_frame *end)
{
    *end = (struct perf_frame){.symbol_offset = UINT64_MAX};
    if (!has_hex_prefix(*rest) || !take_hex(rest, &end->address))
        return false;
    if (take_text(rest, "(") || take_text(rest, " (")) {
        const size_t len = find_text(*rest, ")/");
        end->module = without_deleted_mark(str_head(*rest, len));
        *rest = str_from(*rest, len < rest->len ? len + 1 : len);
    }
    return take_text(rest, "/");
}

bool take_perf_branch(struct str *rest, struct perf_frame *from, struct perf_frame *to)
{
    struct str text = str_trim(*rest);
    if (!take_branch_end(&text, from) || !take_branch_end(&text, to))
        return false;
    while (text.len && !is_blank(text.text[0])) /* the flags */
        text = str_from(text, 1);
    *rest = text;
    return true;
}

static size_t find_branches(struct str line)
{
    for (size_t at = str_find(line, '0'); at < line.len; at += 1 + str_find(str_from(line, at + 1), '0')) {
        struct str rest = str_from(line, at);
        struct perf_frame from;
        if ((at == 0 || is_blank(line.text[at - 1])) && take_branch_end(&rest, &from))
            return at;
    }
    return line.len;
}

/* For text whose padding is gone, and has no event name to go by: "4005d0 main", but not "4242" or "dd 4242". */
static bool starts_with_bare_address(struct str text)
{
    const struct str first = str_take_word(&text);
    const struct str second = str_take_word(&text);
    return first.len >= MIN_BARE_ADDRESS_DIGITS && is_hex(first) &&
           (second.len ? !is_digit(second.text[0]) : !str_all_digits(first));
}

/* Where the frame's address starts, or text.len. */
static size_t find_address(struct str text)
{
    size_t padded = text.len;
    size_t after_event = text.len;
    bool follows_colon = false;
    bool has_colon = false;
    for (struct str rest = text; rest.len;) {
        const size_t left = rest.len;
        const struct str word = str_take_word(&rest);
        const size_t start = (size_t)(word.text - text.text);
        if (is_hex(word) && text.text[0] == '\t' && left == text.len)
            return start;
        if (is_hex(word) && left - rest.len >= ADDRESS_WIDTH)
            padded = start;
        /* What follows the time is a period, if an event's name follows that. */
        if (str_ends_with(word, ":"))
            padded = after_event = text.len;
        else if (follows_colon && is_hex(word))
            after_event = start;
        follows_colon = str_ends_with(word, ":");
        has_colon |= follows_colon;
    }
    if (padded < text.len || has_colon)
        return padded < text.len ? padded : after_event;
    return starts_with_bare_address(text) ? (size_t)(str_trim(text).text - text.text) : text.len;
}

/* Registers and instruction bytes come last, and are hex numbers too. */
static struct str without_machine_state(struct str line)
{
    static const char *const labels[] = {" ABI:", " ilen: ", " insn: "};
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        line = str_head(line, find_text(line, labels[i]));
    return line;
}

struct perf_line split_perf_line(struct str line)
{
    line = without_machine_state(line);
    const struct str front = str_head(line, find_branches(line));
    const size_t address = find_address(front);
    struct perf_line parts = {.header = str_trim(str_head(front, address)),
                              .has_frame = address < front.len,
                              .branches = str_from(line, front.len)};
    if (parts.has_frame)
        parts.frame = parse_frame(str_trim(str_from(front, address)));
    return parts;
}

uint64_t perf_header_pid(struct str header)
{
    uint64_t pid = 0;
    for (struct str word = str_take_word(&header); word.len && !str_ends_with(word, ":"); word = str_take_word(&header))
        parse_decimal(str_head(word, str_find(word, '/')), &pid);
    return pid;
}

struct str perf_event_in(struct str line)
{
    struct str event = str_from(line, find_text(line, "PERF_RECORD_"));
    take_text(&event, "PERF_RECORD_");
    return event;
}

/* MMAP2 12/12: [0x400000(0x1000) @ 0 fe:00 123 0]: r-xp /bin/app, or with <BUILD_ID> after the offset. */
bool parse_perf_mapping(struct str event, struct perf_mapping *mapping)
{
    *mapping = (struct perf_mapping){0};
    str_take_word(&event);
    const struct str ids = str_take_word(&event);
    parse_decimal(str_head(ids, str_find(ids, '/')), &mapping->pid);
    event = str_trim(event);
    if (!take_text(&event, "[") || !take_hex(&event, &mapping->start) || !take_text(&event, "(") ||
        !take_hex(&event, &mapping->size) || !take_text(&event, ")") || !str_is(str_take_word(&event), "@"))
        return false;
    event = str_trim(event);
    if (!take_hex(&event, &mapping->offset))
        return false;
    if (take_text(&event, " <"))
        mapping->build_id = str_head(event, str_find(event, '>'));
    event = str_from(event, find_text(event, "]:"));
    if (!take_text(&event, "]:"))
        return false;
    const struct str permissions = str_take_word(&event);
    mapping->is_code = str_find(permissions, 'x') < permissions.len;
    mapping->path = without_deleted_mark(str_trim(event));
    return mapping->path.len > 0;
}
