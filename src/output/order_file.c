#include "output/order_file.h"

#include "output/statements.h"

/*
 * Unlisted code comes last, so cold code can only follow the ordinary code if all of that is listed. In a large program
 * that costs more than it is worth: cold code then follows the warm code, and the ordinary code comes after it.
 */
static bool lists_ordinary_code(const struct plan *plan)
{
    enum { CHEAP_TO_LIST = 10000 };
    const size_t cold = plan_region(plan, REGION_COLD).len;
    return cold > 0 && plan_region(plan, REGION_ORDINARY).len <= max_u64(cold, CHEAP_TO_LIST);
}

/* lld trims each line and skips those that start with '#'. */
static bool lld_can_read(const struct symbol_name *name)
{
    const struct str text = name_str(name);
    return text.text[0] != '#' && str_trim(text).len == text.len && str_find(text, '\n') == text.len &&
           text.text[text.len - 1] != '\r';
}

enum { NAME_IS_LISTED = 1 << REGION_COUNT };

/* For each name that a static has: the regions where symbols of that name belong. Listing it moves them all. */
static struct map find_static_names(struct arena *arena, const struct plan *plan)
{
    const struct program *program = plan->program;
    struct map regions = map_in(arena);
    for (size_t i = 0; i < program->function_count; i++) {
        const struct function *function = &program->functions[i];
        if (!function->is_local)
            continue;
        const uint32_t global = function->name->definition;
        const uint32_t known = map_intern(
            &regions, name_key(function->name),
            global == NO_INDEX ? 0 : region_bit(plan->placements[program->functions[global].section].region));
        map_set(&regions, name_key(function->name), known | region_bit(plan->placements[function->section].region));
    }
    return regions;
}

/* One symbol moves its whole section. One that no other section shares is best. */
static const struct symbol_name *choose_symbol(const struct program *program, const struct map *static_names,
                                               uint32_t section, enum region region)
{
    const struct section *entry = &program->sections[section];
    const struct symbol_name *fallback = NULL;
    for (uint32_t i = entry->first_function; i < entry->first_function + entry->function_count; i++) {
        const struct function *function = &program->functions[i];
        if (function->is_overridden || !lld_can_read(function->name))
            continue;
        const uint32_t regions = map_get(static_names, name_key(function->name));
        if (regions == NO_INDEX || regions == region_bit(region))
            return function->name;
        if (!fallback)
            fallback = function->name;
    }
    return fallback;
}

static bool is_dead(const struct program *program, uint32_t section)
{
    const struct section *entry = &program->sections[section];
    return entry->function_count == 1 && program->functions[entry->first_function].is_overridden;
}

static void list_symbol(struct layout_text *out, const struct plan *plan, struct map *static_names, uint32_t section)
{
    const enum region region = plan->placements[section].region;
    const struct symbol_name *name = choose_symbol(plan->program, static_names, section, region);
    if (!name) {
        /* The body of an overridden weak function is dead, so nothing is lost by leaving it. */
        if (region == REGION_HOT && !is_dead(plan->program, section))
            VEC_PUSH(out->text.arena, out->unplaced, section);
        return;
    }
    const uint32_t regions = map_get(static_names, name_key(name));
    if (regions != NO_INDEX) {
        const bool is_shared = (regions & ~(uint32_t)NAME_IS_LISTED) != region_bit(region);
        if ((regions & NAME_IS_LISTED) || (is_shared && region == REGION_COLD))
            return;
        map_set(static_names, name_key(name), regions | NAME_IS_LISTED);
        if (is_shared && region == REGION_HOT)
            VEC_PUSH(out->text.arena, out->carried, section);
    }
    buffer_put_str(&out->text, name_str(name));
    buffer_put_char(&out->text, '\n');
    out->statements++;
}

struct layout_text order_for_lld(struct arena *arena, const struct plan *plan)
{
    struct layout_text out = {.text = buffer_in(arena)};
    struct map static_names = find_static_names(arena, plan);
    const enum region listed[] = {REGION_HOT, REGION_WARM, lists_ordinary_code(plan) ? REGION_ORDINARY : REGION_COLD};
    for (size_t i = 0; i < COUNT_OF(listed); i++) {
        const struct index_span sections = plan_region(plan, listed[i]);
        for (size_t k = 0; k < sections.len; k++)
            if (plan->program->sections[sections.items[k]].kind != SECTION_USER)
                list_symbol(&out, plan, &static_names, sections.items[k]);
    }
    return out;
}

static void list_section_name(struct statement_writer *writer, uint32_t section)
{
    struct layout_text *out = writer->out;
    const struct plan *plan = writer->plan;
    const enum region region = plan->placements[section].region;
    const char *name = section_name(&plan->program->sections[section], &writer->name);
    const bool is_distinct = name_is_enough(&writer->namesakes, plan, section);
    /* The list cannot name a file, and moving every .text would move nothing. Globs count only ahead of ".text*". */
    if (region == REGION_HOT ? strcmp(name, ".text") == 0
                             : !is_distinct || (region == REGION_COLD && strpbrk(name, "*?["))) {
        if (region != REGION_WARM)
            VEC_PUSH(out->text.arena, out->unplaced, section);
        return;
    }
    if (writer->is_written[writer->namesakes.group[section]])
        return;
    writer->is_written[writer->namesakes.group[section]] = true;
    if (!is_distinct)
        VEC_PUSH(out->text.arena, out->carried, section);
    put_literal_glob(&out->text, name, "");
    buffer_put_char(&out->text, '\n');
    out->statements++;
}

static void list_section_names(struct statement_writer *writer, enum region region)
{
    const struct index_span sections = plan_region(writer->plan, region);
    for (size_t i = 0; i < sections.len; i++)
        for (uint32_t copy = sections.items[i]; copy != NO_INDEX; copy = writer->namesakes.next_copy[copy])
            list_section_name(writer, copy);
}

struct layout_text order_for_gold(struct arena *arena, const struct plan *plan)
{
    struct layout_text out = {.text = buffer_in(arena)};
    struct statement_writer writer = statement_writer_new(plan, &out);
    list_section_names(&writer, REGION_HOT);
    list_section_names(&writer, REGION_WARM);
    /* gold puts unlisted sections first. An exact name wins over this glob, wherever it stands. */
    buffer_put(&out.text, ".text*\n");
    list_section_names(&writer, REGION_COLD);
    return out;
}

struct layout_text order_for_bfd(struct arena *arena, const struct plan *plan)
{
    struct layout_text out = {.text = buffer_in(arena)};
    struct statement_writer writer = statement_writer_new(plan, &out);
    buffer_put(&out.text, ".text : {\n");
    put_region_statements(&writer, REGION_HOT, "  ");
    put_prefix_statement(&writer, REGION_HOT, "  ");
    put_region_statements(&writer, REGION_WARM, "  ");
    if (lists_ordinary_code(plan))
        put_region_statements(&writer, REGION_ORDINARY, "  ");
    put_region_statements(&writer, REGION_COLD, "  ");
    buffer_put(&out.text, "}\n");
    return out;
}
