#include "profile/import/folded.h"

#include <inttypes.h>

#include "base/arith.h"
#include "base/bounds.h"
#include "base/text.h"
#include "profile/import/cells.h"
#include "profile/model/context.h"

enum {
    MAX_DECIMALS = 6,
    MAX_FRAMES = 256,      /* twice perf's default depth; the innermost are kept */
    MIN_PERIOD = 10000,    /* in nanoseconds, the shortest period that perf allows by default */
    MIN_PERIOD_LINES = 20, /* with fewer lines, round counts could share a divisor by chance */
};

static struct str take_last_word(struct str *line)
{
    size_t start = line->len;
    while (start && !is_blank(line->text[start - 1]))
        start--;
    const struct str word = str_from(*line, start);
    *line = str_trim(str_head(*line, start));
    return word;
}

/* In this format a point is always a decimal point. */
static struct written_count take_count(struct str *line, size_t decimals)
{
    const struct str word = take_last_word(line);
    struct written_count count = {COUNT_WHOLE};
    if (parse_fixed_point(word, decimals, &count.value))
        return count;
    return decimals ? (struct written_count){COUNT_UNUSABLE} : parse_written_count(word);
}

/* Stacks that are weighted by time have fractions, and are scaled to whole numbers. */
static size_t find_decimals(struct str text)
{
    struct line_reader lines = lines_of(NULL, "", text);
    size_t decimals = 0;
    for (struct str line; next_content_line(&lines, &line);) {
        struct str fraction = take_last_word(&line);
        fraction = str_from(fraction, str_find(fraction, '.'));
        while (str_ends_with(fraction, "0"))
            fraction.len--;
        if (take_text(&fraction, ".") && str_all_digits(fraction))
            decimals = max_u64(decimals, min_u64(fraction.len, MAX_DECIMALS));
    }
    return decimals;
}

/* Takes the innermost frame off a stack. Rust's "[u8; 4]" is part of one. */
static struct str take_frame(struct str *stack)
{
    size_t start = stack->len;
    for (size_t depth = 0; start && (depth || stack->text[start - 1] != ';'); start--) {
        depth += stack->text[start - 1] == ']';
        depth -= depth && stack->text[start - 1] == '[';
    }
    const struct str frame = str_trim(str_from(*stack, start));
    stack->len = start ? start - 1 : 0;
    return frame;
}

/* Drops what surrounds the function in "app`main+0x1f" and "main_[k]". Empty for "[unknown]" and "0x4005d0". */
static struct str function_in(struct str frame)
{
    if (frame.len > strlen("_[k]") && str_ends_with(frame, "]") &&
        str_starts_with(str_from(frame, frame.len - 4), "_["))
        frame.len -= strlen("_[k]");
    const size_t module_end = str_find(frame, '`');
    frame = str_from(frame, module_end < frame.len ? module_end + 1 : 0);
    const size_t plus = str_find_last(frame, '+');
    if (str_starts_with(str_from(frame, plus), "+0x"))
        frame.len = plus;
    enum { MAX_ADDRESS_LENGTH = 14 }; /* a longer number is a GUID */
    const bool is_unknown = (str_starts_with(frame, "[") && str_ends_with(frame, "]")) ||
                            (str_starts_with(frame, "0x") && frame.len <= MAX_ADDRESS_LENGTH);
    return str_head(frame, is_unknown ? 0 : frame.len);
}

bool is_folded(struct str text)
{
    struct line_reader lines = lines_of(NULL, "", text);
    for (struct str line; next_content_line(&lines, &line);) {
        if (take_count(&line, 0).form != COUNT_WHOLE || line.len == 0)
            return false;
        /* Unlike the spreadsheet rows "f; 12" and "f;1 234". */
        const struct str frame = take_frame(&line);
        if (line.len && frame.len && parse_written_count(frame).form == COUNT_NOT_A_NUMBER)
            return true;
    }
    return false;
}

/* Some tools add up sampling periods, which would make a single sample look like a precise, cold count. */
static uint64_t find_period(struct str text)
{
    struct line_reader lines = lines_of(NULL, "", text);
    uint64_t divisor = 0;
    size_t seen = 0;
    bool has_single_sample = false;
    for (struct str line; next_content_line(&lines, &line); seen++) {
        const uint64_t count = take_count(&line, 0).value;
        const uint64_t before = divisor;
        for (uint64_t rest = count; rest;) {
            const uint64_t next = divisor % rest;
            divisor = rest;
            rest = next;
        }
        has_single_sample = count == divisor || (has_single_sample && divisor == before);
    }
    return seen >= MIN_PERIOD_LINES && divisor >= MIN_PERIOD && has_single_sample ? divisor : 1;
}

static bool read_stack(struct profile_builder *builder, const struct line_reader *lines, struct str stack,
                       uint64_t count)
{
    /* An unknown frame ends the stack: what lies beyond it did not call what lies within. */
    struct str names[MAX_FRAMES];
    size_t depth = 0;
    for (; depth < MAX_FRAMES && (names[depth] = function_in(take_frame(&stack))).len; depth++)
        if (names[depth].len > MAX_NAME_LENGTH)
            return line_error(lines, "%s", long_name_problem);
    if (depth == 0)
        return true;
    uint32_t node = builder_root(builder, builder_name(builder, names[--depth]));
    while (depth-- > 0)
        node = builder_child(builder, node, NODE_CONTEXT, (struct location){0}, builder_name(builder, names[depth]));
    builder_add_totals(builder, node, count, 0);
    builder_add_body(builder, node, (struct location){0}, count);
    return true;
}

bool read_folded(struct profile_builder *builder, struct diag *diag, const char *path, struct str text)
{
    builder_set_format(builder, "folded stacks");
    builder_flags(builder)->names_may_be_demangled = true;
    const size_t decimals = find_decimals(text);
    const uint64_t period = decimals ? 1 : find_period(text);
    if (period > 1)
        diag_note(diag, "%s: every count is a multiple of %" PRIu64 ", which is taken to be one sample", path, period);
    struct line_reader lines = lines_of(diag, path, text);
    for (struct str line; next_content_line(&lines, &line);) {
        struct str stack = line;
        const struct written_count count = take_count(&stack, decimals);
        if (count.form != COUNT_WHOLE)
            return line_error(&lines,
                              "expected a stack and a whole count or a fraction, such as 'main;parse 42', found '%.*s'",
                              STR_ARG(line));
        if (!read_stack(builder, &lines, stack, count.value / period))
            return false;
    }
    return true;
}
