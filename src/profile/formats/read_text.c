#include "profile/formats/read_text.h"

#include "base/arith.h"
#include "base/parallel.h"
#include "profile/formats/text_lines.h"
#include "profile/model/context.h"

/* Every part meets most of the names anew, and the parts are joined by one thread, so more do not pay. */
enum { MIN_PART_SIZE = 1 << 20, MAX_PARTS = 8 };

struct text_part {
    struct line_reader lines; /* stays at the start */
    struct arena *arena;      /* NULL for the first, which goes straight into the whole */
    struct profile_builder *builder;
    size_t line_count;
    bool is_valid;
};

struct text_parts {
    const struct profile_source *source;
    struct text_part items[MAX_PARTS];
    size_t len;
};

bool is_text_profile(struct str text)
{
    struct line_reader lines = lines_of(NULL, "", text);
    struct str line;
    uint64_t count = 0;
    return next_content_line(&lines, &line) && take_last_count(&line, &count) && take_last_count(&line, &count);
}

/* Where the first record after `offset` starts, or the end. */
static size_t next_header(struct str text, size_t offset)
{
    do
        offset += str_find(str_from(text, offset), '\n') + 1;
    while (offset < text.len && strchr(" \t\r\n#" BYTE_ORDER_MARK, text.text[offset]));
    return offset < text.len ? offset : text.len;
}

static void split(struct text_parts *parts, struct profile_builder *builder, struct line_reader lines)
{
    struct str rest = lines.rest;
    const uint64_t wanted = min_u64(min_u64(parts->source->jobs, MAX_PARTS), rest.len / MIN_PART_SIZE);
    for (size_t left = (size_t)max_u64(wanted, 1); left && rest.len; left--) {
        lines.rest = str_head(rest, left == 1 ? rest.len : next_header(rest, rest.len / left));
        rest = str_from(rest, lines.rest.len);
        struct arena *arena = parts->len ? arena_new() : NULL;
        parts->items[parts->len++] = (struct text_part){
            .lines = lines, .arena = arena, .builder = arena ? builder_new_part(arena, builder) : builder};
    }
}

/* Says nothing, since the line that a part starts on is not known yet. */
static bool read_part(void *context, const struct task *task)
{
    struct text_parts *parts = context;
    struct text_part *part = &parts->items[task->index];
    struct diag unheard = diag_holding(task->diag, task->arena);
    struct line_reader lines = part->lines;
    lines.diag = &unheard;
    part->is_valid = read_text_lines(part->builder, &lines, parts->source);
    part->line_count = lines.number;
    return part->is_valid;
}

static void report_first_error(struct arena *scratch, const struct text_parts *parts)
{
    const struct text_part *part = parts->items;
    size_t lines_before = 0;
    for (; part->is_valid; part++)
        lines_before += part->line_count;
    struct line_reader lines = part->lines;
    lines.number = lines_before;
    read_text_lines(builder_new(scratch), &lines, parts->source);
}

bool read_text_profile(struct profile_builder *builder, struct diag *diag, const struct profile_source *source)
{
    builder_set_format(builder, "text");
    struct text_parts parts = {.source = source};
    split(&parts, builder, lines_of(diag, source->path, str_of_bytes(source->bytes)));
    struct arena *scratch = arena_new();
    const bool ok = parallel_for(scratch, diag, source->jobs, parts.len, read_part, &parts);
    if (!ok)
        report_first_error(scratch, &parts);
    arena_free(scratch);
    for (size_t i = 1; i < parts.len; i++) {
        if (ok)
            builder_absorb(builder, parts.items[i].builder);
        arena_free(parts.items[i].arena);
    }
    return ok;
}
