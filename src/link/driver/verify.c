#include "link/driver/verify.h"

#include "base/str_map.h"
#include "base/text.h"
#include "elf/write/markers.h"

/* In place of a position in the hot region: the name does not tell which function it is, or where that belongs. */
#define UNCERTAIN (NO_INDEX - 1)
#define NOT_HOT (NO_INDEX - 2)

struct output_symbol {
    const struct symbol_name *name;
    uint64_t address;
    uint32_t position;
};

struct output_symbols {
    VEC_FIELDS(struct output_symbol);
    struct elf_symbol start_mark;
    struct elf_symbol end_mark;
};

/* The hot ones or, if nothing is hot, those that start-up ran. */
static struct index_span checked_sections(const struct plan *plan)
{
    if (plan_region(plan, REGION_HOT).len)
        return plan_region(plan, REGION_HOT);
    struct index_span early = plan_region(plan, REGION_WARM);
    while (early.len && !has_exact_place(plan, early.items[early.len - 1]))
        early.len--;
    return early;
}

static struct map hot_positions(struct arena *arena, const struct plan *plan, struct str exempt)
{
    const struct program *program = plan->program;
    const struct index_span hot = checked_sections(plan);
    struct map positions = map_in(arena);
    for (uint32_t i = 0, first = 0; i < hot.len; i++) {
        const struct section *section = &program->sections[hot.items[i]];
        /* Neighbours of one name may be listed once, and the linker then chooses their order. */
        const struct section *leading = &program->sections[hot.items[first]];
        if (strcmp(section->stem, leading->stem) != 0 || strcmp(section->prefix, leading->prefix) != 0)
            first = i;
        for (size_t k = section->first_function; k < section->first_function + section->function_count; k++)
            map_set(&positions, name_key(program->functions[k].name), first);
    }
    for (size_t i = 0; i < program->function_count; i++) {
        const struct function *function = &program->functions[i];
        const uint32_t position = map_get(&positions, name_key(function->name));
        if (position < hot.len && hot.items[position] != program->sections[function->section].leader)
            map_set(&positions, name_key(function->name), UNCERTAIN);
    }
    struct line_reader lines = lines_of(NULL, "", exempt);
    for (struct str line; next_content_line(&lines, &line);) {
        const struct symbol_name *name = name_find(program->names, str_trim(line));
        if (name)
            map_set(&positions, name_key(name), UNCERTAIN);
    }
    return positions;
}

struct span {
    uint64_t first;
    uint64_t last;
};

/* The output's symbols are read by several threads. */
struct address_scan {
    const struct elf_view *view;
    const struct plan *plan;
    struct str exempt;
    struct map positions;
    struct str_map hot_names;
    struct span span;   /* from the first function with a hot name to the last. The rest need no closer look */
    struct span *spans; /* these two by range */
    struct output_symbols *found;
};

static void find_positions(void *context, struct arena *arena)
{
    struct address_scan *scan = context;
    scan->positions = hot_positions(arena, scan->plan, scan->exempt);
}

static void find_hot_names(void *context, struct arena *arena)
{
    struct address_scan *scan = context;
    const struct index_span hot = checked_sections(scan->plan);
    scan->hot_names = str_map_in(arena);
    for (size_t i = 0; i < hot.len; i++) {
        const struct section *section = &scan->plan->program->sections[hot.items[i]];
        for (size_t k = section->first_function; k < section->first_function + section->function_count; k++)
            str_map_set(&scan->hot_names, name_str(scan->plan->program->functions[k].name), 0);
    }
}

static void find_hot_span(void *context, const struct index_range *range)
{
    const struct address_scan *scan = context;
    struct span span = {UINT64_MAX, 0};
    for (size_t i = range->first; i < range->end; i++) {
        struct elf_symbol symbol;
        if (elf_get_symbol(scan->view, i, &symbol) && symbol.type == STT_FUNC && symbol.section &&
            (symbol.value < span.first || symbol.value > span.last) &&
            str_map_has(&scan->hot_names, str_of(symbol.name)))
            span = (struct span){min_u64(span.first, symbol.value), max_u64(span.last, symbol.value)};
    }
    scan->spans[range->index] = span;
}

/* Symbols that no input has are the linker's own, such as veneers, or those of the start-up files. */
static void find_in_span(void *context, const struct index_range *range)
{
    const struct address_scan *scan = context;
    struct output_symbols *found = &scan->found[range->index];
    for (size_t i = range->first; i < range->end; i++) {
        struct elf_symbol symbol;
        if (!elf_get_symbol(scan->view, i, &symbol) || !symbol.section)
            continue;
        if (symbol.type == STT_NOTYPE && strcmp(symbol.name, HOT_START_SYMBOL) == 0)
            found->start_mark = symbol;
        if (symbol.type == STT_NOTYPE && strcmp(symbol.name, HOT_END_SYMBOL) == 0)
            found->end_mark = symbol;
        if (symbol.type != STT_FUNC || !symbol.size || symbol.value < scan->span.first ||
            symbol.value > scan->span.last)
            continue;
        const struct symbol_name *name = name_find(scan->plan->program->names, str_of(symbol.name));
        if (!name)
            continue;
        const uint32_t position = map_get(&scan->positions, name_key(name));
        VEC_PUSH(range->arena, *found,
                 (struct output_symbol){name, symbol.value, position == NO_INDEX ? NOT_HOT : position});
    }
}

static struct output_symbols find_functions(struct arena *arena, struct address_scan *scan, size_t jobs)
{
    enum { SYMBOLS_PER_RANGE = 20000 };
    const struct ranges ranges = {scan->view->symbol_count, SYMBOLS_PER_RANGE};
    const size_t count = range_count(ranges);
    scan->span = (struct span){UINT64_MAX, 0};
    scan->spans = ARENA_ARRAY(arena, struct span, count);
    scan->found = ARENA_ARRAY(arena, struct output_symbols, count);
    parallel_steps(arena, jobs, (step_function *const[]){find_positions, find_hot_names}, 2, scan);
    parallel_ranges(arena, jobs, ranges, find_hot_span, scan);
    for (size_t i = 0; i < count; i++)
        scan->span = (struct span){min_u64(scan->span.first, scan->spans[i].first),
                                   max_u64(scan->span.last, scan->spans[i].last)};
    parallel_ranges(arena, jobs, ranges, find_in_span, scan);
    struct output_symbols all = {0};
    for (const struct output_symbols *found = scan->found; found < scan->found + count; found++) {
        all.start_mark = found->start_mark.name ? found->start_mark : all.start_mark;
        all.end_mark = found->end_mark.name ? found->end_mark : all.end_mark;
        for (size_t i = 0; i < found->len; i++)
            VEC_PUSH(arena, all, found->items[i]);
    }
    return all;
}

/* Folding identical code leaves one address for functions that the plan had in different places. */
static void excuse_folded(struct arena *arena, struct output_symbols *found)
{
    struct map position_at = map_in(arena);
    for (size_t i = 0; i < found->len; i++)
        if (found->items[i].position != NOT_HOT)
            map_set(&position_at, found->items[i].address, found->items[i].position);
    for (size_t i = 0; i < found->len; i++) {
        const uint32_t position = map_get(&position_at, found->items[i].address);
        if (position != NO_INDEX && position != found->items[i].position)
            map_set(&position_at, found->items[i].address, UNCERTAIN);
    }
    for (size_t i = 0; i < found->len; i++)
        if (map_get(&position_at, found->items[i].address) == UNCERTAIN)
            found->items[i].position = UNCERTAIN;
}

/* The linker then chooses their order. */
static bool share_new_name(const struct plan *plan, uint32_t a, uint32_t b)
{
    return plan_new_name(plan, a) && plan_new_name(plan, b) &&
           strcmp(plan_new_name(plan, a), plan_new_name(plan, b)) == 0;
}

static struct verification compare(struct arena *arena, const struct output_symbols *found, const struct plan *plan)
{
    const struct index_span hot = checked_sections(plan);
    const size_t hot_count = hot.len;
    const struct output_symbol **by_position = ARENA_ARRAY(arena, const struct output_symbol *, hot_count);
    for (size_t i = 0; i < found->len; i++)
        if (found->items[i].position < hot_count)
            by_position[found->items[i].position] = &found->items[i];

    struct verification result = {0};
    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;
    uint64_t previous = 0;
    uint64_t floor = 0;
    for (size_t i = 0; i < hot_count; i++) {
        const struct output_symbol *symbol = by_position[i];
        if (i == 0 || !share_new_name(plan, hot.items[i - 1], hot.items[i]))
            floor = previous;
        if (!symbol)
            continue;
        result.checked++;
        if (symbol->address < floor && result.out_of_order++ == 0)
            result.example = symbol->name->text;
        previous = symbol->address;
        lowest = min_u64(lowest, previous);
        highest = max_u64(highest, previous);
    }
    for (size_t i = 0; i < found->len; i++) {
        const struct output_symbol *symbol = &found->items[i];
        if (symbol->position == NOT_HOT && lowest < symbol->address && symbol->address < highest &&
            result.intruders++ == 0 && !result.example)
            result.example = symbol->name->text;
    }
    return result;
}

static uint64_t load_alignment(const struct elf_view *view)
{
    uint64_t alignment = 0;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(view->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            alignment = max_u64(alignment, segment.p_align);
    return alignment;
}

static enum marks check_marks(const struct elf_view *view, const struct output_symbols *found, size_t hot_count,
                              uint64_t alignment)
{
    const uint64_t start = found->start_mark.value;
    const uint64_t end = found->end_mark.value;
    if (!alignment || !found->start_mark.name || !found->end_mark.name)
        return MARKS_FINE;
    if (start % alignment || end % alignment)
        return MARKS_ASTRAY;
    for (size_t i = 0; i < found->len; i++)
        if (found->items[i].position < hot_count && (found->items[i].address < start || found->items[i].address >= end))
            return MARKS_ASTRAY;
    return view->header.e_type == ET_DYN && load_alignment(view) < alignment ? MARKS_MAY_SHIFT : MARKS_FINE;
}

struct verification verify_layout(struct arena *arena, const char *path, const struct plan *plan, uint64_t alignment,
                                  struct str exempt, size_t jobs)
{
    struct diag quiet = diag_silent(arena);
    const struct file *file = is_regular_file(path) ? file_open(arena, &quiet, path) : NULL;
    struct elf_view view;
    if (!file || !is_elf(file->bytes) || !elf_view_open(&view, arena, &quiet, path, file->bytes))
        return (struct verification){0};
    struct output_symbols found = find_functions(arena, &(struct address_scan){&view, plan, exempt}, jobs);
    excuse_folded(arena, &found);
    struct verification result = compare(arena, &found, plan);
    result.marks = check_marks(&view, &found, plan_region(plan, REGION_HOT).len, alignment);
    return result;
}
