/*
 * DWARF gives each instruction a line within a stack of inlined calls, and the profile's records nest in the same way,
 * so following the stack down from the function's record leads to a count.
 *
 * The profiled build may have called what this one inlines. If the profile keeps that call's context, it reads just
 * like an inlined one. If not, the callee's own record stands in, scaled to how often this call was made.
 *
 * A block takes the median of its instructions' counts. LLVM takes the highest, but it works before code is copied and
 * moved; in machine code, a cold block often has an instruction from a line that is hot somewhere else.
 */
#include "layout/blocks/line_counts.h"

#include "base/arith.h"
#include "base/guid.h"
#include "elf/dwarf/location.h"
#include "elf/read/names.h"
#include "layout/match/suffix.h"
#include "profile/model/block_counts.h"

/* A function is stale if it lacks this many of the lines that ran, and at least this share of them. */
enum { STALE_LINES = 2, STALE_PERCENT = 25 };

struct line_counter line_counter_in(struct arena *arena, const struct line_index *index)
{
    return (struct line_counter){line_records_in(arena, index), map_in(arena), map_in(arena)};
}

static const struct profile *profile_of(const struct line_counter *counter)
{
    return counter->records.index->profile;
}

static uint32_t find_name(const struct line_counter *counter, struct str name)
{
    return map_get(&profile_of(counter)->name_by_guid, guid_of(name));
}

static uint32_t name_of_frame(struct line_counter *counter, const struct inline_frame *frame)
{
    const uint32_t absent = (uint32_t)profile_of(counter)->name_count;
    uint32_t name = map_get(&counter->name_by_pointer, (uintptr_t)frame->name);
    if (name == NO_INDEX) {
        name = find_name(counter, str_of(frame->name));
        map_set(&counter->name_by_pointer, (uintptr_t)frame->name, name == NO_INDEX ? absent : name);
    }
    return name == absent ? NO_INDEX : name;
}

static const struct line_record *record_that_ran(struct line_counter *counter, struct str name)
{
    const struct line_record *record = record_of_function(&counter->records, find_name(counter, name));
    for (size_t i = 0; record && i < record->nodes.len; i++)
        if (profile_of(counter)->nodes[record->nodes.items[i]].total)
            return record;
    return NULL;
}

/*
 * hotcold records a function under its symbol, and other tools under its name in the source. If that is what was found,
 * this code `is_part` of what the record counts.
 */
static const struct line_record *find_record(struct line_counter *counter, const struct string_vec *names,
                                             bool *is_part)
{
    const struct line_record *record = NULL;
    for (size_t i = 0; i < names->len && !record; i++)
        record = record_that_ran(counter, lasting_name(str_of(names->items[i])));
    *is_part = !record;
    for (size_t i = 0; i < names->len && !record; i++) {
        const struct str name = str_of(names->items[i]);
        const struct str stem = name_stem(str_head(name, find_text(name, ".cold")));
        record = stem.len < name.len ? record_that_ran(counter, stem) : NULL;
    }
    return record;
}

static struct frame_location locate(const struct line_counter *counter, const struct inline_stack *stack, size_t level)
{
    return location_of_frame(&stack->frames[level],
                             stack->is_from_gcc || profile_of(counter)->flags.has_fs_discriminators);
}

/* Rounds up, so that what ran still has. */
static uint64_t scaled(uint64_t count, double share)
{
    const double result = (double)count * share;
    return result >= (double)count ? count : (uint64_t)result + ((double)(uint64_t)result < result);
}

/* Adds to `targets` if `call` is not NO_INDEX. */
static struct optional count_of_instruction(struct line_counter *counter, const struct line_record *record,
                                            const struct inline_stack *stack, struct counted_calls *targets,
                                            uint32_t call)
{
    double share = 1; /* of the record's counts that belong to this copy of its code */
    for (size_t level = 0; level < stack->depth; level++) {
        const struct frame_location place = locate(counter, stack, level);
        const struct location at = {place.line, place.discriminator};
        const uint64_t *count = count_at(&counter->records, record, at);
        /* Line 0 marks code that the compiler merged from several lines, so its count is that of any of them. */
        const bool is_known = stack->frames[level].line && (count || !counter->records.index->lists_idle_lines);
        const struct optional here = {is_known && count ? scaled(*count, share / place.copies) : 0, is_known};
        if (level + 1 == stack->depth && call != NO_INDEX)
            add_targets_at(targets, &counter->records, record, at, call);
        if (level + 1 == stack->depth || !stack->frames[level + 1].name)
            return here;
        const uint32_t callee = name_of_frame(counter, &stack->frames[level + 1]);
        record = record_of_call(&counter->records, record, at, callee);
        if (record)
            continue;
        if (here.value == 0)
            return here;
        record = record_of_function(&counter->records, callee);
        if (!record || record->entries == 0)
            break;
        share = (double)here.value / (double)record->entries;
    }
    return (struct optional){0};
}

static enum line_fit judge_fit(struct line_counter *counter, const struct line_record *record,
                               const struct located_code *code)
{
    enum { IN_CODE, JUDGED };
    map_clear(&counter->lines);
    for (size_t i = 0; i < code->len; i++)
        if (code->stacks[i].depth && code->stacks[i].frames[0].line)
            map_set(&counter->lines, locate(counter, &code->stacks[i], 0).line, IN_CODE);
    const size_t code_lines = counter->lines.len;

    size_t ran = 0;
    size_t missing = 0;
    for (size_t i = 0; i < record->counts.len; i++) {
        const struct body_count *count = &record->counts.items[i];
        const uint32_t state = map_get(&counter->lines, count->at.line);
        /* Code without a line is counted at an offset that has wrapped. */
        if (count->count == 0 || state == JUDGED || count->at.line > INT16_MAX)
            continue;
        ran++;
        missing += state == NO_INDEX;
        map_set(&counter->lines, count->at.line, JUDGED);
    }
    if (code_lines == 0 || (!record->has_lines && code_lines > 1))
        return LINES_ABSENT;
    const bool is_stale = ran && missing >= min_u64(STALE_LINES, ran) && 100 * missing >= STALE_PERCENT * ran;
    return is_stale ? LINES_STALE : LINES_FIT;
}

static int compare_counts(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static bool is_same_line(const struct inline_stack *a, const struct inline_stack *b)
{
    bool is_same = a->depth == b->depth;
    for (size_t i = 0; is_same && i < a->depth; i++)
        is_same = a->frames[i].line == b->frames[i].line && a->frames[i].discriminator == b->frames[i].discriminator;
    return is_same;
}

void count_located_code(struct line_counter *counter, struct line_query *query, const struct located_code *code)
{
    bool is_part = false;
    const struct line_record *record = find_record(counter, &query->names, &is_part);
    query->fit = record ? judge_fit(counter, record, code) : LINES_ABSENT;
    if (query->fit == LINES_ABSENT || (query->fit == LINES_STALE && !is_part))
        return;
    bool *is_known = ARENA_ARRAY(counter->records.arena, bool, query->graph->blocks.len);
    uint64_t *counts = ARENA_ARRAY(counter->records.arena, uint64_t, query->graph->blocks.len);
    query->fit = LINES_ABSENT;
    for (size_t block = 0, next = 0; block < query->graph->blocks.len; block++) {
        counter->votes.len = 0;
        bool has_own_line = next == 0;
        for (; next < code->len && code->blocks[next] == block; next++) {
            const struct optional count = count_of_instruction(counter, record, &code->stacks[next], &query->targets,
                                                               code->calls ? code->calls[next] : NO_INDEX);
            has_own_line = has_own_line || !is_same_line(&code->stacks[next - 1], &code->stacks[next]);
            if (count.is_set)
                VEC_PUSH(counter->records.arena, counter->votes, count.value);
        }
        VEC_SORT(counter->votes, compare_counts);
        /* A block that only carries on the line of the branch before it may never have run, however hot that is. */
        is_known[block] = counter->votes.len > 0 && (has_own_line || counter->votes.items[counter->votes.len / 2] == 0);
        counts[block] = is_known[block] ? counter->votes.items[counter->votes.len / 2] : 0;
        query->fit = counts[block] ? LINES_FIT : query->fit;
    }
    for (size_t block = 0; query->fit == LINES_FIT && block < query->graph->blocks.len; block++)
        query->graph->blocks.items[block].count = counts[block];
    query->is_known = is_known;
}

struct instruction_list {
    struct arena *arena;
    VEC(uint64_t) addresses;
    struct index_vec blocks;
    struct index_vec calls;
};

/* Padding is left out, since it has the line of whatever came before it. */
static void list_instructions(struct instruction_list *list, const struct machine *machine,
                              const struct line_query *query, uint64_t address)
{
    for (uint32_t i = 0; i < query->graph->blocks.len; i++) {
        const struct flow_block *block = &query->graph->blocks.items[i];
        struct instruction instruction;
        for (size_t at = block->start; at < min_u64(block->end, query->code.len); at += instruction.length) {
            if (!machine->decode(bytes_part(query->code, at, query->code.len - at), &instruction))
                break;
            if (instruction.is_nop || instruction.is_filler)
                continue;
            VEC_PUSH(list->arena, list->addresses, address + at);
            VEC_PUSH(list->arena, list->blocks, i);
            const bool is_indirect =
                (instruction.flow == FLOW_CALL || instruction.flow == FLOW_JUMP) && !is_direct(&instruction);
            VEC_PUSH(list->arena, list->calls, query->wants_targets && is_indirect ? (uint32_t)at : NO_INDEX);
        }
    }
}

void count_by_lines(struct arena *arena, struct diag *diag, const struct line_index *index,
                    const struct machine *machine, const char *label, struct bytes object, struct line_query *queries,
                    size_t count)
{
    struct line_counter counter = line_counter_in(arena, index);
    bool *is_profiled = ARENA_ARRAY(arena, bool, count);
    bool any_is_profiled = false;
    for (size_t i = 0; i < count; i++) {
        queries[i].fit = LINES_ABSENT;
        is_profiled[i] = index && find_record(&counter, &queries[i].names, &(bool){false});
        any_is_profiled |= is_profiled[i];
    }
    struct debug_info *info = any_is_profiled ? debug_info_open(arena, diag, label, object) : NULL;
    struct instruction_list list = {arena};
    size_t *starts = ARENA_ARRAY(arena, size_t, count + 1);
    for (size_t i = 0; info && i < count; i++) {
        if (is_profiled[i])
            list_instructions(&list, machine, &queries[i], debug_address(info, queries[i].section, queries[i].offset));
        starts[i + 1] = list.addresses.len;
    }
    const struct inline_stack *stacks = debug_inline_stacks(info, diag, list.addresses.items, list.addresses.len);
    for (size_t i = 0; stacks && i < count; i++) {
        const struct located_code code = {stacks + starts[i], VEC_AT(list.blocks, starts[i]), starts[i + 1] - starts[i],
                                          VEC_AT(list.calls, starts[i])};
        if (code.len && list.blocks.items)
            count_located_code(&counter, &queries[i], &code);
    }
}
