#include "link/driver/difference.h"

#include "elf/write/markers.h"
#include "layout/summary/findings.h"

struct two_links {
    struct arena *arena;
    const struct link_line *line;
    const struct image *images[2]; /* plain, then ordered */
};

static const char *different_initialisers(const struct two_links *links)
{
    const struct string_vec before = image_initialisers(links->arena, links->images[0]);
    const struct string_vec after = image_initialisers(links->arena, links->images[1]);
    for (size_t i = 0; i < before.len && i < after.len; i++) {
        struct elf_symbol old;
        struct elf_symbol new;
        /* Folding identical code may leave another of its names first. */
        const bool is_folded = image_symbol(links->images[1], before.items[i], &old) &&
                               image_symbol(links->images[1], after.items[i], &new) && old.value == new.value;
        if (!is_folded && strcmp(before.items[i], after.items[i]) != 0)
            return arena_printf(links->arena, "the initialiser %s would run in place of %s", after.items[i],
                                before.items[i]);
    }
    return before.len == after.len ? NULL : "the number of initialisers would change";
}

static const char *first_not_in(struct arena *arena, const struct string_vec *names, const struct string_vec *others)
{
    struct str_map known = str_map_in(arena);
    str_map_set(&known, str_of(HOT_START_SYMBOL), 0);
    str_map_set(&known, str_of(HOT_END_SYMBOL), 0);
    for (size_t i = 0; i < others->len; i++)
        str_map_set(&known, str_of(others->items[i]), 0);
    for (size_t i = 0; i < names->len; i++)
        if (!str_map_has(&known, str_of(names->items[i])))
            return display_name(arena, names->items[i]);
    return NULL;
}

static const char *different_exports(const struct two_links *links)
{
    const struct string_vec before = image_exports(links->arena, links->images[0]);
    const struct string_vec after = image_exports(links->arena, links->images[1]);
    const char *lost = first_not_in(links->arena, &before, &after);
    const char *gained = first_not_in(links->arena, &after, &before);
    return lost || gained
               ? arena_printf(links->arena, "%s would %s be exported", lost ? lost : gained, lost ? "no longer" : "now")
               : NULL;
}

static const char *different_entry(const struct two_links *links)
{
    const size_t section = image_entry_section(links->images[0]);
    if (!section || image_entry_section(links->images[1]) ||
        !(links->line->main_script != NO_INDEX || links->line->fixes_text_address))
        return NULL;
    return arena_printf(links->arena, "the entry point would leave the start of %s",
                        elf_section_name(&links->images[0]->view, section));
}

/* One of the script's own symbols, in either link. */
struct boundary {
    struct elf_symbol symbols[2];
};

struct boundaries {
    VEC_FIELDS(struct boundary);
};

static const char *output_of(const struct two_links *links, size_t side, const struct elf_symbol *symbol)
{
    return elf_section_name(&links->images[side]->view, symbol->section);
}

/* Those that lie among functions. The rest can tell nothing that the output section does not. */
static struct boundaries find_boundaries(const struct two_links *links)
{
    struct boundaries found = {0};
    for (size_t i = 0; i < links->line->files.len; i++) {
        const struct ld_script *script = &links->line->files.items[i].script;
        for (size_t k = 0; k < script->symbols.len; k++) {
            struct boundary boundary;
            if (script->symbols.items[k].output != NO_INDEX &&
                image_symbol(links->images[0], script->symbols.items[k].name, &boundary.symbols[0]) &&
                image_symbol(links->images[1], script->symbols.items[k].name, &boundary.symbols[1]) &&
                elf_is_code(&links->images[0]->view, boundary.symbols[0].section))
                VEC_PUSH(links->arena, found, boundary);
        }
    }
    return found;
}

static bool is_default_text(const char *name)
{
    return str_starts_with(str_of(name), ".text") || str_starts_with(str_of(name), ".ltext");
}

static const char *different_place(const struct two_links *links, const struct boundaries *boundaries,
                                   const struct elf_symbol function[2])
{
    const char *before = output_of(links, 0, &function[0]);
    const char *after = output_of(links, 1, &function[1]);
    if (strcmp(before, after) != 0 &&
        (links->line->main_script != NO_INDEX || !is_default_text(before) || !is_default_text(after)))
        return arena_printf(links->arena, "%s would move from %s to %s", display_name(links->arena, function->name),
                            before, after);
    for (size_t i = 0; i < boundaries->len; i++) {
        const struct elf_symbol *mark = boundaries->items[i].symbols;
        if (mark[0].section == function[0].section &&
            (mark[0].value <= function[0].value) != (mark[1].value <= function[1].value))
            return arena_printf(links->arena, "%s would move to the other side of %s",
                                display_name(links->arena, function->name), mark->name);
    }
    return NULL;
}

static struct str_map hot_names(struct arena *arena, const struct plan *plan)
{
    struct str_map names = str_map_in(arena);
    for (size_t i = 0; plan && i < plan->program->function_count; i++)
        if (plan->placements[plan->program->functions[i].section].region == REGION_HOT)
            str_map_set(&names, name_str(plan->program->functions[i].name), 0);
    return names;
}

/* Linkers name their veneers after the callee, and put them near the caller. */
static bool is_veneer(struct str name)
{
    return str_starts_with(name, "__") &&
           (has_text(name, "_veneer") || has_text(name, "Thunk_") || has_text(name, "_from_"));
}

static const char *different_places(const struct two_links *links, const struct plan *offered)
{
    const struct boundaries boundaries = find_boundaries(links);
    const struct str_map may_move = hot_names(links->arena, offered);
    const struct elf_view *view = &links->images[0]->view;
    const char *difference = NULL;
    for (size_t i = 1; i < view->symbol_count && !difference; i++) {
        struct elf_symbol function[2];
        if (elf_get_symbol(view, i, &function[0]) && function->type == STT_FUNC && function->size &&
            function->section && image_symbol(links->images[0], function->name, &function[0]) &&
            image_symbol(links->images[1], function->name, &function[1]) &&
            !str_map_has(&may_move, str_of(function->name)) && !is_veneer(str_of(function->name)))
            difference = different_place(links, &boundaries, function);
    }
    return difference;
}

const char *find_difference(struct arena *arena, const struct link_line *line, const struct image *plain,
                            const struct image *ordered, const struct plan *offered)
{
    const struct two_links links = {arena, line, {plain, ordered}};
    const char *difference = different_places(&links, offered);
    difference = difference ? difference : different_entry(&links);
    difference = difference ? difference : different_initialisers(&links);
    return difference ? difference : different_exports(&links);
}
