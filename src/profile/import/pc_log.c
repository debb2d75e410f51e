/*
 * One stop of the program often shows several times: gdb announces it, and then prints what it was asked for. So the
 * log is read in one shape only, the most deliberate that it has.
 */
#include <ctype.h>
#include <strings.h>

#include "base/bounds.h"
#include "base/text.h"
#include "profile/import/pc_samples.h"
#include "profile/model/context.h"

enum {
    SNIFFED_LINES = 2000, /* QEMU may print its memory map first */
    MAX_FRAMES = 64,      /* as many as a context can keep */
    REGISTER_DIGITS = 8,
};

struct logged_pc {
    uint64_t address; /* or NO_ADDRESS */
    struct str name;
    bool is_caller; /* of the frame on the line before */
};

typedef bool line_shape(struct str line, struct logged_pc *pc);

/* Takes a number off `rest`. Without 0x it needs `bare_digits`, so that it cannot be a word or a count. */
static bool take_address(struct str *rest, size_t bare_digits, uint64_t *address)
{
    struct str text = str_trim(*rest);
    const bool has_prefix = take_text(&text, "0x") || take_text(&text, "0X");
    size_t len = 0;
    while (len < text.len && isalnum((unsigned char)text.text[len]))
        len++;
    *rest = str_from(text, len);
    return (has_prefix || len >= bare_digits) && parse_hex(str_head(text, len), address);
}

/* The function in gdb's " <f(int)+12>", which may have ":\tINSTRUCTION" after it. */
static struct str gdb_symbol(struct str rest)
{
    rest = str_trim(rest);
    rest = str_head(rest, find_text(rest, ":\t"));
    rest.len -= str_ends_with(rest, ">:");
    if (!str_ends_with(rest, ">") || !take_text(&rest, "<"))
        return str_head(rest, 0);
    rest.len--;
    const size_t plus = str_find_last(rest, '+');
    return plus < rest.len && str_all_digits(str_from(rest, plus + 1)) ? str_head(rest, plus) : rest;
}

/* "Trace 0: 0x7f4e88 [00000000/00000234/00000150/ff000200] f". Before QEMU 2.12: "[0: 00000234]" or "[00000234]". */
static bool qemu_trace(struct str line, struct logged_pc *pc)
{
    const size_t open = str_starts_with(line, "Trace ") ? str_find(line, '[') : line.len;
    const size_t close = open < line.len ? str_find(line, ']') : line.len;
    if (close == line.len || close < open)
        return false;
    struct str fields = str_from(str_head(line, close), open + 1);
    const size_t first_end = has_text(fields, "/") ? str_find(fields, '/') : str_find(fields, ':');
    fields = str_from(fields, first_end < fields.len ? first_end + 1 : 0);
    pc->name = str_trim(str_from(line, close + 1));
    return take_address(&fields, REGISTER_DIGITS, &pc->address);
}

/* itm-decode's "PeriodicPcSample { pc: Some(134219118) }". */
static bool itm_packet(struct str line, struct logged_pc *pc)
{
    struct str rest = str_from(line, find_text(line, "Sample { pc: Some("));
    return take_text(&rest, "Sample { pc: Some(") && parse_decimal(str_head(rest, str_find(rest, ')')), &pc->address);
}

/* "0xe000101c: 08000234": a debugger has read a Cortex-M's DWT_PCSR, which holds all ones while the core is halted. */
static bool sample_register(struct str line, struct logged_pc *pc)
{
    uint64_t where = 0;
    return take_address(&line, REGISTER_DIGITS, &where) && where == 0xe000101c && take_text(&line, ":") &&
           take_address(&line, REGISTER_DIGITS, &pc->address);
}

/* "0x08000234 in f (n=1) at f.c:3". At the start of a line of source there is no address. */
static bool gdb_frame(struct str text, struct logged_pc *pc)
{
    text = str_trim(text);
    if (str_starts_with(text, "0x") && !(take_address(&text, SIZE_MAX, &pc->address) && take_text(&text, " in ")))
        return false;
    size_t end = 0;
    for (size_t depth = 0; end < text.len && (depth || !str_starts_with(str_from(text, end), " (")); end++) {
        depth += text.text[end] == '<' && !has_text(str_head(text, end < 256 ? end : 256), "operator");
        depth -= depth && text.text[end] == '>';
    }
    pc->name = str_head(text, str_starts_with(text, "??") || str_starts_with(text, "<") ? 0 : end);
    return end < text.len || str_starts_with(text, "<");
}

/* "#1  0x08000234 in f () at f.c:3". */
static bool gdb_backtrace(struct str line, struct logged_pc *pc)
{
    uint64_t level = 0;
    if (!take_text(&line, "#") || !parse_decimal(str_take_word(&line), &level))
        return false;
    pc->is_caller = level > 0;
    /* A comment such as "#1 suspect (see below)" has neither. */
    return gdb_frame(line, pc) && (pc->address != NO_ADDRESS || has_text(line, ") at ") || !pc->name.len);
}

/* "$1 = 0x8000234", or "$1 = (void (*)()) 0x8000234 <f+2>". */
static bool gdb_value(struct str line, struct logged_pc *pc)
{
    if (!take_text(&line, "$") || !str_all_digits(str_take_word(&line)) || !take_text(&line, " = "))
        return false;
    take_text(&line, "(void (*)()) ");
    const bool found = take_address(&line, SIZE_MAX, &pc->address);
    pc->name = gdb_symbol(line);
    return found;
}

/* "=> 0x8000234 <f+2>:\tadds r0, #1". */
static bool gdb_instruction(struct str line, struct logged_pc *pc)
{
    const bool found = take_text(&line, "=> ") && take_address(&line, SIZE_MAX, &pc->address);
    pc->name = gdb_symbol(line);
    return found;
}

/* The length of the register's name that `text` starts with, or 0. */
static size_t pc_label_length(struct str text)
{
    static const char *const labels[] = {"pc (/32)", "pc (/64)", "pc sample", "pc", "rip", "eip"};
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        const size_t len = strlen(labels[i]);
        if (len < text.len && strncasecmp(text.text, labels[i], len) == 0 && strchr(" \t:=", text.text[len]))
            return len;
    }
    return 0;
}

/* "pc: 0x08000234" among other text, "PC = 08000234", or gdb's "pc  0x8000234  0x8000234 <f+2>". */
static bool labelled_pc(struct str line, struct logged_pc *pc)
{
    /* perf script prints registers after "ABI:". */
    if (str_starts_with(line, "#") || has_text(line, " ABI:"))
        return false;
    for (size_t at = 0; at < line.len; at++) {
        const size_t len = at == 0 || strchr(" \t,$[{", line.text[at - 1]) ? pc_label_length(str_from(line, at)) : 0;
        if (!len)
            continue;
        struct str rest = str_trim(str_from(line, at + len));
        const bool is_assigned = take_text(&rest, "=");
        take_text(&rest, ":");
        if (!take_address(&rest, is_assigned ? REGISTER_DIGITS : SIZE_MAX, &pc->address))
            continue;
        pc->name = gdb_symbol(str_from(rest, str_find(rest, '<')));
        return true;
    }
    return false;
}

/* What gdb says unasked when the program stops. It leaves out the address now and then, and so the sample. */
static bool gdb_stop(struct str line, struct logged_pc *pc)
{
    return str_starts_with(line, "0x") && gdb_frame(line, pc);
}

static line_shape *const shapes[] = {qemu_trace, itm_packet,      sample_register, gdb_backtrace,
                                     gdb_value,  gdb_instruction, labelled_pc,     gdb_stop};

static bool has_form(line_shape *shape, struct str line, struct logged_pc *pc)
{
    *pc = (struct logged_pc){.address = NO_ADDRESS, .name = str_head(line, 0)};
    line = str_trim(line);
    while (take_text(&line, "(gdb) "))
        continue;
    return shape(line, pc);
}

/* NULL if it has none. A stray line does not decide: the shape must be at least half as common as any other. */
static line_shape *shape_of(struct str text)
{
    size_t counts[COUNT_OF(shapes)] = {0};
    size_t most = 0;
    struct line_reader lines = lines_of(NULL, "", text);
    for (struct str line; lines.number < SNIFFED_LINES && next_line(&lines, &line);) {
        for (size_t i = 0; i < COUNT_OF(shapes); i++) {
            struct logged_pc pc;
            counts[i] += has_form(shapes[i], line, &pc) && !pc.is_caller;
            most = counts[i] > most ? counts[i] : most;
        }
    }
    for (size_t i = 0; most && i < COUNT_OF(shapes); i++)
        if (2 * counts[i] >= most)
            return shapes[i];
    return NULL;
}

bool is_pc_log(struct str text)
{
    return shape_of(text) != NULL;
}

bool read_pc_log(struct trace *trace, struct diag *diag, struct str text)
{
    line_shape *shape = shape_of(text);
    uint32_t frames[MAX_FRAMES];
    size_t depth = 0;
    struct line_reader lines = lines_of(diag, trace->label, text);
    for (struct str line; shape && next_line(&lines, &line);) {
        struct logged_pc pc;
        /* A loop of chained blocks is logged once, however long it runs, so the hottest code would look cold. */
        if (str_starts_with(line, "Linking TBs "))
            return line_error(&lines, "QEMU chained its blocks, and does not log those; run it with -d exec,nochain");
        if (!has_form(shape, line, &pc))
            continue;
        if (pc.name.len > MAX_NAME_LENGTH)
            return line_error(&lines, "%s", long_name_problem);
        if (!pc.is_caller) {
            stack_add_count(&trace->stacks, stack_of(&trace->stacks, frames, depth), 1);
            depth = 0;
        }
        if (depth < MAX_FRAMES && (depth || !pc.is_caller))
            frames[depth++] = pc_frame(trace, pc.address, pc.name);
    }
    stack_add_count(&trace->stacks, stack_of(&trace->stacks, frames, depth), 1);
    return true;
}
