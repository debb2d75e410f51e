#include "profile/import/reports.h"

#include "base/bounds.h"
#include "base/text.h"
#include "profile/import/cells.h"
#include "profile/model/context.h"

enum { SNIFFED_LINES = 50 };

/* The line that holds both titles, or an empty one. `lines` moves past it. */
static struct str take_heading(struct line_reader *lines, const char *first, const char *other)
{
    for (struct str line; lines->number < SNIFFED_LINES && next_line(lines, &line);)
        if (str_starts_with(str_trim(line), first) && has_text(line, other))
            return line;
    return str_of("");
}

static bool add_row(struct profile_builder *builder, const struct line_reader *lines, struct str name, uint64_t count)
{
    if (name.len > MAX_NAME_LENGTH)
        return line_error(lines, "%s", long_name_problem);
    builder_flags(builder)->names_may_be_demangled = true;
    builder_add_function(builder, builder_name(builder, name), count);
    return true;
}

/* What stands before the mark of a symbol: a blank, or the separator that -t gave. NUL if there is no mark. */
static char separator_in(struct str text)
{
    const size_t mark = find_text(text, has_text(text, "[.] ") ? "[.] " : "[k] ");
    return (char)(mark && mark < text.len ? text.text[mark - 1] : '\0');
}

bool is_perf_report(struct str text)
{
    struct line_reader lines = lines_of(NULL, "", text);
    if (take_heading(&lines, "# Overhead", "Symbol").len)
        return true;
    /* With -q there is no heading. */
    struct str line;
    lines = lines_of(NULL, "", text);
    if (!next_content_line(&lines, &line) || !separator_in(line))
        return false;
    const char separator = separator_in(line);
    const struct str share = str_take_word(&line);
    return parse_written_count(str_head(share, str_find(share, separator))).form == COUNT_PERCENT;
}

/* A row starts with its share, and its count if -n asked for that. Columns are two blanks apart. */
static bool read_perf_rows(struct profile_builder *builder, struct diag *diag, const char *path, struct str text)
{
    struct line_reader lines = lines_of(diag, path, text);
    struct str heading = take_heading(&lines, "# Overhead ", " Symbol");
    if (!take_text(&heading, "# Overhead"))
        lines = lines_of(diag, path, text);
    const bool has_samples = str_is(str_take_word(&heading), "Samples");
    const char *mark = has_text(text, " [.] ") ? " [.] " : " [k] ";
    builder_set_format(builder, "perf report");
    bool has_rows = false;
    for (struct str line; next_line(&lines, &line);) {
        if (has_rows && str_starts_with(line, "# Overhead"))
            return line_error(
                &lines, "perf's report goes on with another event, which cannot be added to the first; keep one table");
        struct str name = str_from(line, find_text(line, mark));
        const struct written_count share = parse_written_count(str_take_word(&line));
        const struct written_count count = has_samples ? parse_written_count(str_take_word(&line)) : share;
        /* The rest are call graphs, the kernel, and addresses without a name. */
        if (share.form != COUNT_PERCENT || !take_text(&name, mark) || str_starts_with(name, "0x"))
            continue;
        if (str_ends_with(str_take_word(&line), "%"))
            return line_error(
                &lines,
                "this row of perf's report has two shares, so the first may include callees; use --no-children");
        has_rows = true;
        if (has_samples && count.form != COUNT_WHOLE)
            return line_error(&lines, "expected a number of samples after the share, as perf's heading says");
        if (!add_row(builder, &lines, str_trim(str_head(name, find_text(name, "  "))), count.value))
            return false;
    }
    return true;
}

/* perf changes that separator to a dot wherever a name has it. */
bool read_perf_report(struct profile_builder *builder, struct diag *diag, const char *path, struct str text)
{
    const char separator = separator_in(text);
    if (separator == ' ' || !separator)
        return read_perf_rows(builder, diag, path, text);
    struct buffer spaced = buffer_in(arena_new());
    for (size_t i = 0; i < text.len; i++)
        buffer_repeat(&spaced, (char)(text.text[i] == separator ? ' ' : text.text[i]),
                      text.text[i] == separator ? 2 : 1);
    const bool ok = read_perf_rows(builder, diag, path, buffer_str(&spaced));
    arena_free(spaced.arena);
    return ok;
}

bool is_gprof_report(struct str text)
{
    struct line_reader lines = lines_of(NULL, "", text);
    return take_heading(&lines, "time   seconds   seconds", " name").len > 0;
}

/* The share, the running total and the function's own seconds; then three figures on calls, or none; then the name. */
bool read_gprof_report(struct profile_builder *builder, struct diag *diag, const char *path, struct str text)
{
    enum { OWN_SECONDS = 2, MOST_FIGURES = 6, SAMPLE_DECIMALS = 2 };
    struct line_reader lines = lines_of(diag, path, text);
    take_heading(&lines, "time   seconds   seconds", " name");
    builder_set_format(builder, "gprof's flat profile");
    for (struct str line; next_line(&lines, &line) && str_trim(line).len && line.text[0] != '\f';) {
        uint64_t figures[MOST_FIGURES];
        size_t count = 0;
        for (struct str rest = line;
             count < MOST_FIGURES && parse_fixed_point(str_take_word(&rest), SAMPLE_DECIMALS, &figures[count]); count++)
            line = rest;
        if (count <= OWN_SECONDS || !str_trim(line).len)
            return line_error(&lines, "expected a row of gprof's flat profile, with three or six figures and a name");
        if (!add_row(builder, &lines, str_trim(line), figures[OWN_SECONDS]))
            return false;
    }
    return true;
}
