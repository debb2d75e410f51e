#include "tool/audit/audit.h"

#include "base/str_map.h"

/* By function: the samples recorded under its own name, which tell a hot function from a twin folded into it. */
static const uint64_t *samples_by_symbol(struct arena *arena, const struct credits *credits)
{
    const struct resolver_args *args = &credits->args;
    uint64_t *by_name = ARENA_ARRAY(arena, uint64_t, args->profile->name_count);
    for (size_t i = 0; i < args->profile->node_count; i++)
        accumulate(&by_name[args->profile->nodes[i].name], credits->node_samples[i]);
    uint64_t *by_symbol = ARENA_ARRAY(arena, uint64_t, args->program->function_count);
    for (size_t i = 0; i < args->matches->len; i++)
        accumulate(&by_symbol[args->matches->items[i].function], by_name[args->matches->items[i].name]);
    return by_symbol;
}

static unsigned warmth(enum heat heat)
{
    return heat == HEAT_HOT ? 2 : heat == HEAT_NEUTRAL;
}

static bool is_better_name(const struct findings *findings, const uint64_t *samples, uint32_t a, uint32_t b)
{
    const struct function *functions = findings->program->functions;
    if ((functions[a].size > 0) != (functions[b].size > 0))
        return functions[a].size > 0;
    if (findings->decisions[a].heat != findings->decisions[b].heat)
        return warmth(findings->decisions[a].heat) > warmth(findings->decisions[b].heat);
    if (samples[a] != samples[b])
        return samples[a] > samples[b];
    return functions[b].is_local && !functions[a].is_local;
}

static bool may_be_marked_hot(const struct findings *findings, uint32_t index)
{
    struct function marked = findings->program->functions[index];
    if (!marked.attribute_is_lost || findings->decisions[index].rule != NO_INDEX)
        return false;
    marked.attribute = ATTRIBUTE_HOT;
    return judge(&marked, evidence_of(findings->credits, index), false, &findings->policy).heat == HEAT_HOT;
}

static struct extent describe(const struct findings *findings, const uint64_t *samples, uint32_t index)
{
    const struct section *section = &findings->program->sections[index];
    struct extent extent = {.address = section->address,
                            .size = section->size,
                            .samples = section_samples(findings->credits, index),
                            .section = index,
                            .function = section->first_function};
    for (uint32_t i = section->first_function; i < section->first_function + section->function_count; i++) {
        if (is_better_name(findings, samples, i, extent.function))
            extent.function = i;
        extent.may_be_marked_hot |= may_be_marked_hot(findings, i);
    }
    extent.heat = findings->decisions[extent.function].heat;
    return extent;
}

static int compare_extents(const void *left, const void *right)
{
    const struct extent *a = left;
    const struct extent *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->section, b->section);
}

/* One for each of the program's sections, by address. */
static struct extent *list_extents(struct arena *arena, const struct findings *findings,
                                   const struct output_total *outputs, size_t output_count)
{
    const struct program *program = findings->program;
    struct arena *scratch = arena_new();
    const uint64_t *samples = samples_by_symbol(scratch, findings->credits);
    struct map output_by_index = map_in(scratch);
    for (uint32_t i = 0; i < output_count; i++)
        map_set(&output_by_index, outputs[i].section->elf_index, i);

    struct extent *extents = ARENA_ARRAY(arena, struct extent, program->section_count);
    for (uint32_t i = 0; i < program->section_count; i++) {
        extents[i] = describe(findings, samples, i);
        extents[i].output = map_get(&output_by_index, program->sections[i].elf_index);
        /* Assembly may give a function a second entry point. No byte is to be counted twice. */
        if (i && extents[i - 1].output == extents[i].output)
            extents[i - 1].size = min_u64(extents[i - 1].size, extents[i].address - extents[i - 1].address);
    }
    sort_items(extents, program->section_count, sizeof *extents, compare_extents);
    arena_free(scratch);
    return extents;
}

/* Positions in the list of hot extents. */
struct hot_window {
    size_t first;
    size_t last;
};

struct misplacement {
    uint64_t cost;
    uint64_t size;
    uint32_t extent;
};

/* Number, size and samples count equally, so that one huge or very busy stray cannot draw the window to itself. */
static double weight_of(const struct audit *audit, const struct extent *extent)
{
    const struct class_total *hot = &audit->classes[HEAT_HOT];
    return percent_of(1, hot->functions) + percent_of(extent->size, hot->bytes) +
           percent_of(extent->samples, hot->samples);
}

static struct hot_window find_window(const struct audit *audit, const struct index_vec *hot, uint64_t window_size)
{
    const double rounding_error = 1e-9;
    struct hot_window best = {0, 0};
    double best_weight = 0;
    double weight = 0;
    for (size_t first = 0, last = 0; last < hot->len; last++) {
        const struct extent *newest = &audit->extents[hot->items[last]];
        weight += weight_of(audit, newest);
        for (; first < last && end_of(newest) - audit->extents[hot->items[first]].address > window_size; first++)
            weight -= weight_of(audit, &audit->extents[hot->items[first]]);
        if (weight > best_weight + rounding_error) {
            best = (struct hot_window){first, last};
            best_weight = weight;
        }
    }
    return best;
}

static bool is_hot_output(const struct output_total *output)
{
    const struct str name = str_of(output->section->name);
    return output->is_expected || str_is(name, ".text.hot") || str_starts_with(name, ".text.hot.");
}

/* A function in a section made for hot code is where it was meant to be, whatever else has been put there. */
static void blame_hot(const struct audit *audit, struct extent *extent, bool is_in_window)
{
    const struct output_total *output = &audit->outputs[extent->output];
    if (audit->demands->sections.len && !output->is_expected)
        extent->fault = FAULT_OUTSIDE;
    else if (!is_in_window && !is_hot_output(output))
        extent->fault = FAULT_STRANDED;
    extent->cost = extent->fault == FAULT_NONE ? 0 : extent->samples;
}

/* It costs the hot samples in proportion to its share of the span of the hot code. */
static void blame_cold(struct audit *audit, struct extent *extent)
{
    if (extent->may_be_marked_hot) {
        audit->excused++;
        return;
    }
    const uint64_t samples = audit->classes[HEAT_HOT].samples;
    const double cost = (double)samples * percent_of(extent->size, audit->hot_end - audit->hot_start) / 100;
    extent->fault = FAULT_INTRUDES;
    extent->cost = cost < (double)samples ? (uint64_t)cost : samples;
}

/* Whether the functions after hot[i] are out of place, rather than the hot ones that lie beyond them. */
static bool is_gap_to_blame(const struct audit *audit, const struct index_vec *hot, struct hot_window window, size_t i)
{
    const struct extent *before = &audit->extents[hot->items[i]];
    const struct extent *after = &audit->extents[hot->items[i + 1]];
    const bool is_in_hot_output = before->output == after->output && is_hot_output(&audit->outputs[before->output]);
    if (is_in_hot_output || (i >= window.first && i < window.last))
        return true;
    return before->output == after->output && hot->items[i + 1] - hot->items[i] - 1 <= min_u64(i + 1, hot->len - i - 1);
}

static int compare_ranked(const void *left, const void *right)
{
    const struct misplacement *a = left;
    const struct misplacement *b = right;
    if (a->cost != b->cost)
        return COMPARE(b->cost, a->cost);
    return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->extent, b->extent);
}

static struct index_span rank(const struct audit *audit, struct arena *arena, struct arena *scratch)
{
    VEC(struct misplacement) ranked = {0};
    for (uint32_t i = 0; i < audit->extent_count; i++)
        if (audit->extents[i].fault != FAULT_NONE)
            VEC_PUSH(scratch, ranked, (struct misplacement){audit->extents[i].cost, audit->extents[i].size, i});
    VEC_SORT(ranked, compare_ranked);
    uint32_t *order = ARENA_ARRAY(arena, uint32_t, ranked.len);
    for (size_t i = 0; i < ranked.len; i++)
        order[i] = ranked.items[i].extent;
    return (struct index_span){order, ranked.len};
}

/*
 * Sets each extent's fault and cost, and the audit's `misplaced` and `excused`. The hot window is the stretch of
 * `window_size` bytes that holds the most of it, wherever that is: GNU ld puts cold code first, and gold puts ordered
 * code last.
 */
static void find_misplaced(struct audit *audit, struct arena *arena, struct extent *extents, uint64_t window_size)
{
    struct arena *scratch = arena_new();
    struct index_vec hot = {0};
    for (uint32_t i = 0; i < audit->extent_count; i++)
        if (extents[i].heat == HEAT_HOT)
            VEC_PUSH(scratch, hot, i);
    const struct hot_window window = find_window(audit, &hot, window_size);
    for (size_t i = 0; i < hot.len; i++) {
        blame_hot(audit, &extents[hot.items[i]], i >= window.first && i <= window.last);
        if (i + 1 == hot.len || !is_gap_to_blame(audit, &hot, window, i))
            continue;
        for (uint32_t k = hot.items[i] + 1; k < hot.items[i + 1]; k++)
            if (extents[k].heat == HEAT_COLD)
                blame_cold(audit, &extents[k]);
    }
    audit->misplaced = rank(audit, arena, scratch);
    arena_free(scratch);
}

static int compare_outputs(const void *left, const void *right)
{
    const struct output_section *a = ((const struct output_total *)left)->section;
    const struct output_section *b = ((const struct output_total *)right)->section;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->elf_index, b->elf_index);
}

static struct output_total *list_outputs(struct audit *audit, struct arena *arena)
{
    struct output_total *outputs = ARENA_ARRAY(arena, struct output_total, audit->binary->output_count);
    for (size_t i = 0; i < audit->binary->output_count; i++) {
        const struct output_section *section = &audit->binary->outputs[i];
        outputs[i] = (struct output_total){section, {.bytes = section->size}};
        for (size_t k = 0; k < audit->demands->sections.len; k++)
            outputs[i].is_expected |= strcmp(section->name, audit->demands->sections.items[k]) == 0;
        accumulate(&audit->text.bytes, section->size);
    }
    audit->outputs = outputs;
    audit->output_count = audit->binary->output_count;
    sort_items(outputs, audit->output_count, sizeof *outputs, compare_outputs);
    return outputs;
}

static void count_in(struct class_total *total, const struct extent *extent, uint64_t bytes)
{
    total->functions++;
    accumulate(&total->bytes, bytes);
    accumulate(&total->samples, extent->samples);
}

static void add_up(struct audit *audit, struct output_total *outputs)
{
    for (size_t i = 0; i < audit->extent_count; i++) {
        const struct extent *extent = &audit->extents[i];
        count_in(&audit->classes[extent->heat], extent, extent->size);
        count_in(&outputs[extent->output].total, extent, 0);
        count_in(&audit->text, extent, 0);
        if (extent->heat != HEAT_HOT)
            continue;
        accumulate(&outputs[extent->output].hot_bytes, extent->size);
        if (audit->classes[HEAT_HOT].functions == 1)
            audit->hot_start = extent->address;
        audit->hot_end = max_u64(audit->hot_end, end_of(extent));
    }
}

static uint64_t pages_allowed(uint64_t needed, uint64_t max_spread)
{
    return multiply_saturating(needed, max_spread) / MILLIONTHS + 1;
}

/* A failed check must have functions to blame, so the window then shrinks to a size that would have passed. */
static uint64_t hot_window_size(const struct audit *audit)
{
    const uint64_t usual = pages_allowed(audit->needed_pages, DEFAULT_MAX_SPREAD);
    return multiply_saturating(is_compact(audit) ? usual : min_u64(usual, audit->allowed_pages) - 1, SMALL_PAGE);
}

struct audit *audit_binary(struct arena *arena, const struct findings *findings, const struct demands *demands)
{
    struct audit *audit = ARENA_NEW(arena, struct audit);
    *audit = (struct audit){findings, demands, findings->program->first_linked};
    struct output_total *outputs = list_outputs(audit, arena);
    struct extent *extents = list_extents(arena, findings, outputs, audit->output_count);
    audit->extents = extents;
    audit->extent_count = findings->program->section_count;
    add_up(audit, outputs);
    measure_pages(audit);
    audit->allowed_pages = pages_allowed(audit->needed_pages, demands->max_spread);

    find_misplaced(audit, arena, extents, hot_window_size(audit));
    for (size_t i = 0; i < audit->misplaced.len; i++) {
        const struct extent *extent = &extents[audit->misplaced.items[i]];
        count_in(&audit->faults[extent->fault], extent, extent->size);
    }
    return audit;
}

void audit_add_sources(struct audit *audit, struct arena *arena, struct diag *diag, struct program_debug *debug,
                       struct optional limit)
{
    bool *wanted = ARENA_ARRAY(arena, bool, audit->findings->program->function_count);
    const uint64_t count = limit.is_set ? min_u64(limit.value, audit->misplaced.len) : audit->extent_count;
    for (size_t i = 0; i < count; i++)
        wanted[audit->extents[limit.is_set ? audit->misplaced.items[i] : i].function] = true;
    audit->sources = read_source_places(debug, diag, wanted);
}

bool is_compact(const struct audit *audit)
{
    return audit->hot_pages <= audit->allowed_pages;
}

bool is_in_expected_sections(const struct audit *audit)
{
    return audit->faults[FAULT_OUTSIDE].functions == 0;
}

bool matches_enough(const struct audit *audit)
{
    return matches_share(audit->findings->credits, audit->misfits, value_or(audit->demands->min_match, 0));
}

double spread_of(const struct audit *audit)
{
    return audit->needed_pages ? (double)audit->hot_pages / (double)audit->needed_pages : 0;
}

const char *fault_name(enum fault fault)
{
    static const char *const names[FAULT_COUNT] = {NULL, "stranded", "intruding", "outside"};
    return names[fault];
}

bool find_symbols(struct audited_file *found, struct arena *arena, struct diag *diag, const char *path,
                  const char *debug_path)
{
    *found = (struct audited_file){.symbols_path = path};
    if (debug_path && !is_regular_file(path))
        return diag_error(diag, "%s: --debug-file needs the binary to be an ordinary file", path);
    if (!is_linked_file(path))
        return true; /* reading it will say what it is */
    const struct linked_file *binary = linked_file_open(arena, diag, path, debug_path);
    if (!binary)
        return false;
    const struct file *symbols = linked_symbols_file(binary);
    if (!symbols)
        return diag_error(diag,
                          "%s: has no symbol table; audit the file from before it was stripped, link without -s, or "
                          "give its debug file with --debug-file=FILE",
                          path);
    found->debug_file = binary->debug_file;
    if (symbols != binary->file) {
        found->stripped = binary->file;
        found->symbols_path = symbols->path;
    }
    return true;
}

const struct decision *decisions_within_budget(struct arena *arena, const struct findings *linked,
                                               const struct findings *objects)
{
    /* Statics of one name cannot be told apart here, so they count as hot only if the budget chose them all. */
    struct str_map chosen = str_map_in(arena);
    for (uint32_t i = 0; i < objects->program->function_count; i++) {
        const struct function *function = &objects->program->functions[i];
        if (!function->is_overridden &&
            (!str_map_has(&chosen, name_str(function->name)) || objects->decisions[i].heat != HEAT_HOT))
            str_map_set(&chosen, name_str(function->name), i);
    }
    struct decision *decisions = ARENA_ARRAY(arena, struct decision, linked->program->function_count);
    for (size_t i = 0; i < linked->program->function_count; i++) {
        const uint32_t original = str_map_get(&chosen, name_str(linked->program->functions[i].name));
        decisions[i] = linked->decisions[i];
        if (original != NO_INDEX && objects->decisions[original].heat == HEAT_HOT)
            decisions[i] = objects->decisions[original];
        else if (decisions[i].heat == HEAT_HOT)
            decisions[i] = (struct decision){HEAT_NEUTRAL, REASON_BUDGET, NO_INDEX};
    }
    return decisions;
}
