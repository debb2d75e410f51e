#include "profile/record/valgrind_log.h"

#include "base/text.h"

static const char *failure_in(struct arena *arena, struct str line)
{
    if (str_starts_with(line, "Valgrind: debuginfo reader:"))
        return "valgrind cannot read the debug information; build with -gdwarf-4, or install a newer valgrind";
    if (str_starts_with(line, "valgrind: Unrecognised instruction"))
        return "valgrind met an instruction that it does not know; build without -march=native, or use --with=perf";
    if (str_starts_with(line, "valgrind: ") || str_starts_with(line, "Callgrind: "))
        return arena_printf(arena, "%.*s; try --with=perf", STR_ARG(line));
    return NULL;
}

/* "svma 0x1060, avma 0x4001060" gives the address of .text in the file, and then in the process. */
static bool parse_bias(struct str text, uint64_t *bias)
{
    const size_t comma = str_find(text, ',');
    struct str second = str_from(text, comma);
    uint64_t stated = 0;
    uint64_t actual = 0;
    if (!take_text(&second, ", avma 0x") || !parse_hex(str_head(text, comma), &stated) || !parse_hex(second, &actual))
        return false;
    *bias = actual - stated;
    return true;
}

struct valgrind_log parse_valgrind_log(struct arena *arena, struct str text)
{
    struct valgrind_log log = {.command = str_head(text, 0)};
    struct loaded_file file = {0};
    struct line_reader lines = lines_of(NULL, "", text);
    for (struct str line; next_line(&lines, &line);) {
        if (str_starts_with(line, "==") || str_starts_with(line, "--"))
            str_take_word(&line);
        line = str_trim(line);
        if (take_text(&line, "Command: "))
            log.command = line;
        else if (take_text(&line, "Parent PID: "))
            parse_decimal(line, &log.parent);
        else if (take_text(&line, "Reading syms from "))
            file.path = line;
        else if (file.path.len && take_text(&line, "svma 0x") && parse_bias(line, &file.bias))
            VEC_PUSH(arena, log.files, file);
        else if (!log.failure)
            log.failure = failure_in(arena, line);
    }
    return log;
}
