#include "layout/summary/name_list.h"

#include "layout/summary/findings.h"

enum { NAMES_SHOWN = 5, MAX_SYMBOL_SHOWN = 80 };

void name_list_add(struct name_list *list, const char *name)
{
    if (list->count++ < NAMES_SHOWN)
        buffer_printf(&list->text, "%s%s", list->count > 1 ? ", " : "", name);
}

static const char *abridged(struct arena *arena, const char *name)
{
    return strlen(name) > MAX_SYMBOL_SHOWN ? arena_printf(arena, "%.*s...", MAX_SYMBOL_SHOWN, name) : name;
}

void name_list_add_symbol(struct name_list *list, const char *symbol)
{
    struct arena *arena = list->text.arena;
    name_list_add(list, list->count < NAMES_SHOWN ? abridged(arena, display_name(arena, symbol)) : "");
}

void name_list_add_section(struct name_list *list, const struct program *program, size_t index)
{
    if (list->count >= NAMES_SHOWN) {
        list->count++;
        return;
    }
    struct arena *arena = list->text.arena;
    const struct section *section = &program->sections[index];
    const char *symbol = section->function_count ? program->functions[section->first_function].name->text : "code";
    const char *function = abridged(arena, display_name(arena, symbol));
    const char *label = program->objects[section->object].label;
    struct buffer name = buffer_in(arena);
    /* A section that is named after its function says nothing more. */
    name_list_add(list, strcmp(section->stem, symbol) == 0 && section->kind != SECTION_USER
                            ? arena_printf(arena, "%s of %s", function, label)
                            : arena_printf(arena, "%s in %s of %s", function,
                                           abridged(arena, section_name(section, &name)), label));
}

const char *name_list_text(struct name_list *list)
{
    const char *shown = buffer_text(&list->text);
    return list->count > NAMES_SHOWN
               ? arena_printf(list->text.arena, "%s and %zu more", shown, list->count - NAMES_SHOWN)
               : shown;
}
