#include "tool/audit/audit.h"

#include "tool/audit/extents.h"
#include "tool/audit/misplaced.h"
#include "tool/audit/pages.h"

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
    return matches_share(audit->findings->credits, value_or(audit->demands->min_match, 0));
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
