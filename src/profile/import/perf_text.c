#include "profile/import/perf_text.h"

#include "base/bounds.h"
#include "base/text.h"
#include "profile/import/perf_line.h"
#include "profile/model/context.h"

enum {
    SNIFFED_LINES = 300,          /* more than one stack of perf's default 127 frames */
    MAX_FRAMES = 64,              /* as many as a context can keep */
    MAX_MAPPINGS_SEARCHED = 2048, /* keeps the search linear in the samples, however many files were mapped */
};

/* Each is on three lists, newest first: its process's, its module's, and that of all. */
struct mapping {
    uint64_t start;
    uint64_t size;
    uint64_t offset;
    uint32_t module;
    uint32_t next[3];
};

enum mapping_list { OF_PROCESS, OF_MODULE, OF_ALL };

struct perf_reader {
    struct trace *trace;
    struct line_reader lines;
    VEC(struct mapping) mappings;
    struct map newest_by_list;
    bool ends_with_branches; /* each sample's last line has its branches, and nothing else */

    /* The sample being read. */
    uint64_t pid;
    bool has_header;
    uint32_t frames[MAX_FRAMES];
    size_t depth;
    bool top_is_inlined;
    size_t first_branch;
};

static uint64_t list_key(enum mapping_list list, uint64_t id)
{
    return list == OF_ALL ? OF_ALL : id << 2 | list;
}

/* Memory with no file behind it, as perf names it in events and in samples. */
static bool is_anonymous(struct str path)
{
    return str_starts_with(path, "//anon") || str_starts_with(path, "/anon_hugepage") ||
           str_starts_with(path, "[anon") || str_starts_with(path, "/memfd:") ||
           (str_starts_with(path, "/tmp/perf-") && str_ends_with(path, ".map"));
}

static bool read_mapping(struct perf_reader *reader, struct str event)
{
    struct perf_mapping parsed;
    if (!parse_perf_mapping(event, &parsed))
        return line_error(&reader->lines, "expected an mmap event such as '1/1: [0x400000(0x1000) @ 0]: r-xp FILE'");
    if (!parsed.is_code || is_anonymous(parsed.path))
        return true;
    struct trace *trace = reader->trace;
    struct mapping mapping = {parsed.start, parsed.size, parsed.offset, trace_module(trace, parsed.path), {0}};
    if (parsed.build_id.len)
        trace->modules.items[mapping.module].build_id =
            arena_strndup(trace->arena, parsed.build_id.text, parsed.build_id.len);
    for (enum mapping_list list = OF_PROCESS; list <= OF_ALL; list++) {
        const uint64_t key = list_key(list, list == OF_PROCESS ? parsed.pid : mapping.module);
        mapping.next[list] = map_get(&reader->newest_by_list, key);
        map_set(&reader->newest_by_list, key, (uint32_t)reader->mappings.len);
    }
    VEC_PUSH(trace->arena, reader->mappings, mapping);
    return true;
}

static const struct mapping *search_list(const struct perf_reader *reader, enum mapping_list list,
                                         const struct raw_frame *raw)
{
    uint32_t index = map_get(&reader->newest_by_list, list_key(list, list == OF_PROCESS ? reader->pid : raw->module));
    for (size_t seen = 0; index != NO_INDEX && seen < MAX_MAPPINGS_SEARCHED; seen++) {
        const struct mapping *mapping = &reader->mappings.items[index];
        if (raw->address - mapping->start < mapping->size &&
            (raw->module == NO_INDEX || raw->module == mapping->module))
            return mapping;
        index = mapping->next[list];
    }
    return NULL;
}

static uint32_t raw_frame_of(struct perf_reader *reader, const struct perf_frame *frame, bool is_in_stack)
{
    struct trace *trace = reader->trace;
    struct raw_frame raw = {
        .module = frame->module.len ? trace_module(trace, frame->module) : NO_INDEX,
        .name = frame->symbol.len ? trace_name(trace, frame->symbol) : NO_INDEX,
        .address = frame->address,
        .file_offset = NO_ADDRESS,
        .symbol_offset = frame->symbol_offset,
        .is_in_stack = is_in_stack,
    };
    /* Loaders of huge pages copy code into such memory, at its own addresses. Stacks then hold those, not offsets. */
    if (is_anonymous(frame->module)) {
        struct raw_frame copied = raw;
        copied.module = NO_INDEX;
        copied.is_in_stack = false;
        if (search_list(reader, OF_PROCESS, &copied) ||
            (!map_has(&reader->newest_by_list, list_key(OF_PROCESS, reader->pid)) &&
             search_list(reader, OF_ALL, &copied)))
            raw = copied;
    }
    /* A thread or a forked child has its parent's mappings, and no events of its own. */
    const struct mapping *mapping = search_list(reader, OF_PROCESS, &raw);
    if (!mapping)
        mapping = search_list(reader, raw.module == NO_INDEX ? OF_ALL : OF_MODULE, &raw);
    if (mapping) {
        raw.module = mapping->module;
        raw.file_offset = raw.address - mapping->start + mapping->offset;
    } else if (raw.module == NO_INDEX) {
        raw.module = trace_module(trace, str_of(raw.address >= KERNEL_START ? "[kernel]" : ""));
    }
    return trace_raw_frame(trace, raw);
}

static void end_sample(struct perf_reader *reader)
{
    struct trace *trace = reader->trace;
    const uint32_t stack = stack_of(&trace->stacks, reader->frames, reader->depth);
    stack_add_count(&trace->stacks, stack, 1);
    if (reader->first_branch < trace->branches.len)
        VEC_PUSH(trace->arena, trace->branch_samples,
                 (struct branch_sample){stack, (uint32_t)reader->first_branch,
                                        (uint32_t)(trace->branches.len - reader->first_branch)});
    reader->first_branch = trace->branches.len;
    reader->depth = 0;
    reader->has_header = reader->top_is_inlined = false;
}

static void add_frame(struct perf_reader *reader, const struct perf_frame *frame, bool is_in_stack)
{
    /* Inlined functions come first, and then the one that holds them, all at one address. */
    if (reader->top_is_inlined &&
        reader->trace->raw_frames.items[reader->frames[reader->depth - 1]].address == frame->address)
        reader->depth--;
    reader->top_is_inlined = frame->is_inlined && reader->depth < MAX_FRAMES;
    if (reader->depth < MAX_FRAMES)
        reader->frames[reader->depth++] = raw_frame_of(reader, frame, is_in_stack);
}

static bool read_branches(struct perf_reader *reader, struct str rest)
{
    struct perf_frame from;
    struct perf_frame to;
    while (take_perf_branch(&rest, &from, &to)) {
        const uint32_t source = raw_frame_of(reader, &from, false);
        VEC_PUSH(reader->trace->arena, reader->trace->branches,
                 (struct branch){source, raw_frame_of(reader, &to, false)});
    }
    rest = str_trim(rest);
    return !str_starts_with(rest, "0x") ||
           line_error(&reader->lines, "expected a branch such as '0x4005d0/0x400610/P/-/-/0', found '%.*s'",
                      STR_ARG(rest));
}

/* What the srcline field adds under a frame: "  file.c:12" or "  app[4005d0]"; and srccode: "|12 i++;". */
static bool is_source_line(struct str line)
{
    if (str_starts_with(line, "|"))
        return true;
    if (!str_starts_with(line, "  ") || line.len < 3 || is_blank(line.text[2]))
        return false;
    const struct str word = str_take_word(&line);
    const bool has_place =
        str_ends_with(word, "]") || (str_find(word, ':') + 1 < word.len && !str_ends_with(word, ":"));
    return has_place && (line.len == 0 || str_is(line, " (inlined)"));
}

static bool read_sample_line(struct perf_reader *reader, struct str line)
{
    const struct perf_line parts = split_perf_line(line);
    if (parts.has_frame && parts.frame.symbol.len > MAX_NAME_LENGTH)
        return line_error(&reader->lines, "%s", long_name_problem);
    if (line.text[0] == '\t' && !parts.has_frame && parts.header.len && !str_ends_with(parts.header, ":"))
        return line_error(&reader->lines, "expected a stack frame that starts with a hex address, found '%.*s'",
                          STR_ARG(parts.header));
    if (parts.header.len) {
        end_sample(reader);
        reader->pid = perf_header_pid(parts.header);
        reader->has_header = true;
    }
    const bool is_in_stack = !parts.header.len && !parts.branches.len &&
                             (reader->has_header || reader->ends_with_branches || line.text[0] == '\t');
    if (parts.has_frame)
        add_frame(reader, &parts.frame, is_in_stack);
    if (!read_branches(reader, parts.branches))
        return false;
    if (parts.branches.len || (parts.has_frame && !is_in_stack))
        end_sample(reader);
    return true;
}

static bool read_line(struct perf_reader *reader, struct str line)
{
    if (line.len == 0 && !reader->has_header && !reader->ends_with_branches)
        end_sample(reader);
    if (line.len == 0 || str_trim(line).text[0] == '#' || is_source_line(line))
        return true;
    const struct str event = perf_event_in(line);
    if (event.len == 0)
        return read_sample_line(reader, line);
    end_sample(reader);
    return !str_starts_with(event, "MMAP") || read_mapping(reader, event);
}

static bool has_lines_of_branches(struct str text)
{
    struct line_reader lines = lines_of(NULL, "", text);
    struct str line;
    for (size_t seen = 0; seen < SNIFFED_LINES && next_content_line(&lines, &line);) {
        const struct perf_line parts = split_perf_line(line);
        if (parts.branches.len)
            return !parts.has_frame && !parts.header.len;
        seen += perf_event_in(line).len == 0;
    }
    return false;
}

/* "123.456789:", as perf prints the time. */
static bool has_timestamp(struct str header)
{
    for (struct str word = str_take_word(&header); word.len; word = str_take_word(&header)) {
        const size_t dot = str_find(word, '.');
        if (str_ends_with(word, ":") && dot + strlen(".000000:") <= word.len && str_all_digits(str_head(word, dot)) &&
            str_all_digits(str_from(str_head(word, word.len - 1), dot + 1)))
            return true;
    }
    return false;
}

/* A process or a period, neither of which "f(int, char):" has. */
static bool has_number(struct str header)
{
    for (struct str word = str_take_word(&header); word.len; word = str_take_word(&header))
        if (str_all_digits(str_head(word, str_find(word, '/'))))
            return true;
    return false;
}

/* A list has lines such as "   1234 main" and "face", so a frame proves nothing without its padding or its module. */
static bool is_plainly_a_frame(struct str line, const struct perf_line *parts)
{
    enum { PADDED_WIDTH = 17 };
    if (!parts->has_frame)
        return false;
    if (str_starts_with(parts->frame.module, "/") || str_starts_with(parts->frame.module, "[") ||
        parts->frame.symbol_offset != UINT64_MAX)
        return true;
    struct str rest = line;
    str_take_word(&rest);
    const size_t width = line.len - rest.len;
    if (str_all_digits(parts->header) || (str_ends_with(parts->header, ":") && has_number(parts->header)))
        return true;
    /* A command is padded like an address. */
    return is_blank(line.text[0]) && (width == PADDED_WIDTH || width == PADDED_WIDTH - 1);
}

bool is_perf_text(struct str text)
{
    struct line_reader lines = lines_of(NULL, "", text);
    struct str line;
    for (size_t seen = 0; seen < SNIFFED_LINES && next_content_line(&lines, &line); seen++) {
        const struct perf_line parts = split_perf_line(line);
        if (str_starts_with(perf_event_in(line), "MMAP") || parts.branches.len || has_timestamp(parts.header) ||
            is_plainly_a_frame(line, &parts))
            return true;
    }
    return false;
}

bool read_perf_text(struct trace *trace, struct diag *diag, struct str text)
{
    struct perf_reader reader = {.trace = trace,
                                 .lines = lines_of(diag, trace->label, text),
                                 .newest_by_list = map_in(trace->arena),
                                 .ends_with_branches = has_lines_of_branches(text),
                                 .first_branch = trace->branches.len};
    for (struct str line; next_line(&reader.lines, &line);)
        if (!read_line(&reader, line))
            return false;
    end_sample(&reader);
    return true;
}
