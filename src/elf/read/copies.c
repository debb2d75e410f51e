#include "elf/read/copies.h"

#include <assert.h>

#include "base/str_map.h"

static uint32_t find_body(struct function *functions, uint32_t index)
{
    while (functions[index].body != index) {
        functions[index].body = functions[functions[index].body].body;
        index = functions[index].body;
    }
    return index;
}

static void join_bodies(struct function *functions, uint32_t a, uint32_t b)
{
    a = find_body(functions, a);
    b = find_body(functions, b);
    functions[a > b ? a : b].body = a > b ? b : a;
}

/* The pool hands out names as const to later stages; until the program is finished they are this stage's to change. */
static uint32_t *definition_of(const struct function *function)
{
    return &((struct symbol_name *)(uintptr_t)function->name)->definition;
}

/* Whether an archive's member is linked at all is not known here, so only a lone object surely overrides. */
static bool overrides_weak(const struct code_tables *tables, const struct function *function)
{
    const struct section *section = &tables->sections[function->section];
    return !function->is_weak && !section->is_comdat && !tables->objects[section->object].archive;
}

/* Names lie all over memory, and waiting for them would take most of the time of these passes. */
static void prefetch_name(const struct code_tables *tables, size_t index)
{
    if (index + MAP_LOOKAHEAD < tables->function_count)
        prefetch(definition_of(&tables->functions[index + MAP_LOOKAHEAD]));
}

static void choose_definitions(const struct code_tables *tables)
{
    for (uint32_t i = 0; i < tables->function_count; i++) {
        const struct function *function = &tables->functions[i];
        prefetch_name(tables, i);
        uint32_t *definition = definition_of(function);
        if (!function->is_local &&
            (*definition == NO_INDEX || (tables->functions[*definition].is_weak && overrides_weak(tables, function))))
            *definition = i;
    }
}

static void join_with_definition(const struct code_tables *tables, uint32_t index)
{
    struct function *function = &tables->functions[index];
    prefetch_name(tables, index);
    const uint32_t chosen = function->name->definition;
    if (function->is_local || chosen == index)
        return;
    const struct function *definition = &tables->functions[chosen];
    struct section *section = &tables->sections[function->section];
    const struct section *first = &tables->sections[definition->section];
    if (tables->objects[section->object].is_linked)
        return;
    if (function->is_weak && !section->is_comdat && overrides_weak(tables, definition)) {
        function->is_overridden = true;
    } else if (function->is_weak || definition->is_weak || section->is_comdat) {
        join_bodies(tables->functions, index, chosen);
        if (section->is_comdat && first->is_comdat && first->leader < section->leader)
            section->leader = first->leader;
    }
}

void link_copies(const struct code_tables *tables)
{
    struct function *functions = tables->functions;
    for (uint32_t i = 0; i < tables->section_count; i++)
        tables->sections[i].leader = i;
    choose_definitions(tables);
    for (uint32_t i = 0; i < tables->function_count; i++) {
        const bool is_alias = i > 0 && functions[i].section == functions[i - 1].section &&
                              functions[i].offset == functions[i - 1].offset &&
                              (functions[i].size > 0) == (functions[i - 1].size > 0);
        functions[i].body = is_alias ? functions[i - 1].body : i;
    }
    for (uint32_t i = 0; i < tables->function_count; i++)
        join_with_definition(tables, i);

    /* Copies can differ, as when one was compiled at -O0. Hot beats cold, and cold beats no trace. */
    for (uint32_t i = 0; i < tables->function_count; i++) {
        functions[i].body = find_body(functions, i);
        assert(functions[i].body <= i);
        struct function *body = &functions[functions[i].body];
        if (body->attribute != ATTRIBUTE_HOT && functions[i].attribute != ATTRIBUTE_NONE)
            body->attribute = functions[i].attribute;
    }
    for (size_t i = 0; i < tables->function_count; i++)
        functions[i].attribute = functions[functions[i].body].attribute;
}

/* Each key maps to an attribute, or to this if the functions under it disagree. */
enum { DISPUTED = ATTRIBUTE_COLD + 1 };

static uint32_t merge_attribute(uint32_t known, enum attribute attribute)
{
    return known == NO_INDEX || known == attribute ? attribute : DISPUTED;
}

void supply_attributes(const struct code_tables *linked, const struct code_tables *objects)
{
    struct arena *scratch = arena_new();
    struct map by_name = map_in(scratch);
    struct map sharing = map_in(scratch);
    struct str_map by_name_and_size = str_map_copying_in(scratch);
    for (size_t i = 0; i < objects->function_count; i++) {
        const struct function *function = &objects->functions[i];
        if (function->is_overridden)
            continue;
        const uint64_t name = name_key(function->name);
        const uint64_t sized[] = {name, function->size};
        const struct section *section = &objects->sections[function->section];
        if (objects->functions[section->first_function].offset !=
            objects->functions[section->first_function + section->function_count - 1].offset)
            map_set(&sharing, name, 0);
        map_set(&by_name, name, merge_attribute(map_get(&by_name, name), function->attribute));
        if (function->is_local)
            str_map_set(&by_name_and_size, WORDS_KEY(sized),
                        merge_attribute(str_map_get(&by_name_and_size, WORDS_KEY(sized)), function->attribute));
    }
    for (size_t i = 0; i < objects->function_count; i++)
        *definition_of(&objects->functions[i]) = NO_INDEX;

    for (size_t i = 0; i < linked->function_count; i++) {
        struct function *function = &linked->functions[i];
        const uint64_t sized[] = {name_key(function->name), function->size};
        function->shares_section = map_has(&sharing, name_key(function->name));
        uint32_t attribute = map_get(&by_name, name_key(function->name));
        if (attribute == DISPUTED) /* statics of one name: their sizes may tell them apart */
            attribute = str_map_get(&by_name_and_size, WORDS_KEY(sized));
        if (attribute < DISPUTED) {
            function->attribute = (enum attribute)attribute;
            function->attribute_is_lost = false;
        }
    }
    arena_free(scratch);
}
