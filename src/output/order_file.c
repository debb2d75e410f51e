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

/* Listing a name moves every symbol that has it, so a static's name may reach into several regions. */
struct static_names {
    struct map regions; /* by name: where symbols of that name belong, and NAME_IS_LISTED */
    bool *has_namesake; /* by global function; spares the others a look-up */
};

static struct static_names find_static_names(struct arena *arena, const struct plan *plan)
{
    const struct program *program = plan->program;
    struct static_names statics = {map_in(arena), ARENA_ARRAY(arena, bool, program->function_count)};
    for (size_t i = 0; i < program->function_count; i++) {
        const struct function *function = &program->functions[i];
        fetch_name_ahead(program->functions, program->function_count, i);
        if (!function->is_local)
            continue;
        uint32_t regions = region_bit(plan->placements[function->section].region);
        const uint32_t global = function->name->definition;
        if (global != NO_INDEX) {
            statics.has_namesake[global] = true;
            regions |= region_bit(plan->placements[program->functions[global].section].region);
        }
        const uint32_t known = map_intern(&statics.regions, name_key(function->name), regions);
        if (regions & ~known)
            map_set(&statics.regions, name_key(function->name), known | regions);
    }
    return statics;
}

/* NO_INDEX if no static has this function's name. */
static uint32_t regions_of_name(const struct static_names *statics, const struct function *function)
{
    const bool is_alone = !function->is_local && !statics->has_namesake[function->name->definition];
    return is_alone ? NO_INDEX : map_get(&statics->regions, name_key(function->name));
}

/* One symbol moves its whole section. One that no other section shares is best. */
static const struct function *choose_symbol(const struct plan *plan, const struct static_names *statics,
                                            uint32_t section)
{
    const struct section *entry = &plan->program->sections[section];
    const struct function *fallback = NULL;
    for (uint32_t i = entry->first_function; i < entry->first_function + entry->function_count; i++) {
        const struct function *function = &plan->program->functions[i];
        if (function->is_overridden || !lld_can_read(function->name))
            continue;
        if (entry->function_count == 1)
            return function;
        const uint32_t regions = regions_of_name(statics, function);
        if (regions == NO_INDEX || regions == region_bit(plan->placements[section].region))
            return function;
        if (!fallback)
            fallback = function;
    }
    return fallback;
}

/* Nothing is lost by leaving the body of an overridden weak function where it is. */
static bool is_dead(const struct program *program, uint32_t section)
{
    const struct section *entry = &program->sections[section];
    return entry->function_count == 1 && program->functions[entry->first_function].is_overridden;
}

static void list_symbol(struct layout_text *out, const struct plan *plan, struct static_names *statics,
                        uint32_t section)
{
    const bool is_hot = plan->placements[section].region == REGION_HOT;
    const struct function *function = choose_symbol(plan, statics, section);
    if (!function) {
        if (is_hot && !is_dead(plan->program, section))
            VEC_PUSH(out->text.arena, out->unplaced, section);
        return;
    }
    const uint32_t regions = regions_of_name(statics, function);
    if (regions != NO_INDEX) {
        if (regions & NAME_IS_LISTED)
            return;
        map_set(&statics->regions, name_key(function->name), regions | NAME_IS_LISTED);
        if (is_hot && regions != region_bit(REGION_HOT))
            VEC_PUSH(out->text.arena, out->carried, section);
    }
    buffer_put_str(&out->text, name_str(function->name));
    buffer_put_char(&out->text, '\n');
    out->statements++;
}

enum { LOOKAHEAD = 12, CACHE_LINE = 64 };

static void fetch_name(const struct program *program, uint32_t section)
{
    if (!program->sections[section].function_count)
        return;
    const uintptr_t name = (uintptr_t)program->functions[program->sections[section].first_function].name;
    for (size_t line = 0; line < 3; line++)
        __builtin_prefetch((const void *)(name + line * CACHE_LINE));
}

struct layout_text order_for_lld(struct arena *arena, const struct plan *plan)
{
    struct layout_text out = {.text = buffer_in(arena)};
    struct static_names statics = find_static_names(arena, plan);
    /* The list has no cold end: the unlisted come last, so to put cold code there, all else has to be listed. */
    const size_t end = plan->region_starts[plan_region(plan, REGION_COLD).len ? REGION_COLD : REGION_ORDINARY];
    for (size_t i = 0; i < end; i++) {
        if (i + LOOKAHEAD < end)
            fetch_name(plan->program, plan->order[i + LOOKAHEAD]);
        if (plan->program->sections[plan->order[i]].kind != SECTION_USER)
            list_symbol(&out, plan, &statics, plan->order[i]);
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
    /* The default script goes on from here with its cold group, so to keep that last, list what is between. */
    if (plan_region(plan, REGION_COLD).len) {
        put_region_statements(&writer, REGION_ORDINARY, "  ");
        put_region_statements(&writer, REGION_COLD, "  ");
    }
    buffer_put(&out.text, "}\n");
    return out;
}
