#include "output/order_file.h"

#include "output/statements.h"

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
        const uint32_t known =
            map_intern(&regions, name_key(function->name),
                       global == NO_INDEX ? 0 : 1U << plan->placements[program->functions[global].section].region);
        map_set(&regions, name_key(function->name), known | 1U << plan->placements[function->section].region);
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
        if (regions == NO_INDEX || regions == 1U << region)
            return function->name;
        if (!fallback)
            fallback = function->name;
    }
    return fallback;
}

static void list_symbols(struct layout_text *out, const struct plan *plan, struct map *static_names, enum region region)
{
    const struct index_span sections = plan_region(plan, region);
    for (size_t i = 0; i < sections.len; i++) {
        const uint32_t section = sections.items[i];
        if (plan->program->sections[section].kind == SECTION_USER)
            continue;
        const struct symbol_name *name = choose_symbol(plan->program, static_names, section, region);
        if (!name) {
            if (region == REGION_HOT)
                VEC_PUSH(out->text.arena, out->unplaced, section);
            continue;
        }
        const uint32_t regions = map_get(static_names, name_key(name));
        if (regions != NO_INDEX) {
            if (regions & NAME_IS_LISTED)
                continue;
            map_set(static_names, name_key(name), regions | NAME_IS_LISTED);
            if (region == REGION_HOT && regions != 1U << region)
                VEC_PUSH(out->text.arena, out->carried, section);
        }
        buffer_put_str(&out->text, name_str(name));
        buffer_put_char(&out->text, '\n');
        out->statements++;
    }
}

struct layout_text order_for_lld(struct arena *arena, const struct plan *plan)
{
    struct layout_text out = {.text = buffer_in(arena)};
    struct map static_names = find_static_names(arena, plan);
    list_symbols(&out, plan, &static_names, REGION_HOT);
    list_symbols(&out, plan, &static_names, REGION_WARM);
    /* The list has no cold end: the unlisted come last, so everything else has to be listed. */
    if (plan_region(plan, REGION_COLD).len)
        list_symbols(&out, plan, &static_names, REGION_ORDINARY);
    return out;
}

static void list_section_names(struct statement_writer *writer, enum region region)
{
    struct layout_text *out = writer->out;
    const struct plan *plan = writer->plan;
    const struct index_span sections = plan_region(plan, region);
    for (size_t i = 0; i < sections.len; i++) {
        const uint32_t section = sections.items[i];
        const uint32_t group = writer->namesakes.group[section];
        const char *name = section_name(&plan->program->sections[section], &writer->name);
        if (!name_is_enough(&writer->namesakes, plan, section)) {
            /* The list cannot name a file. Moving every .text would move nothing. */
            if (region != REGION_HOT || strcmp(name, ".text") == 0) {
                VEC_PUSH(out->text.arena, out->unplaced, section);
                continue;
            }
            VEC_PUSH(out->text.arena, out->carried, section);
        }
        if (writer->is_written[group])
            continue;
        writer->is_written[group] = true;
        put_literal_glob(&out->text, name, "");
        buffer_put_char(&out->text, '\n');
        out->statements++;
    }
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
    /* The default script goes on from here with its cold group, so to keep that last, list what is between. */
    if (plan_region(plan, REGION_COLD).len) {
        put_region_statements(&writer, REGION_ORDINARY, "  ");
        put_region_statements(&writer, REGION_COLD, "  ");
    }
    buffer_put(&out.text, "}\n");
    return out;
}
