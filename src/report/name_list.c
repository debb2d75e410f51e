#include "report/name_list.h"

#include "report/findings.h"

enum { NAMES_SHOWN = 5, MAX_SYMBOL_SHOWN = 80 };

void name_list_add(struct name_list *list, const char *name)
{
    if (list->count++ < NAMES_SHOWN)
        buffer_printf(&list->text, "%s%s", list->count > 1 ? ", " : "", name);
}

void name_list_add_symbol(struct name_list *list, const char *symbol)
{
    const char *name = list->count < NAMES_SHOWN ? display_name(list->text.arena, symbol) : "";
    name_list_add(list, strlen(name) > MAX_SYMBOL_SHOWN
                            ? arena_printf(list->text.arena, "%.*s...", MAX_SYMBOL_SHOWN, name)
                            : name);
}

const char *name_list_text(struct name_list *list)
{
    const char *shown = buffer_text(&list->text);
    return list->count > NAMES_SHOWN
               ? arena_printf(list->text.arena, "%s and %zu more", shown, list->count - NAMES_SHOWN)
               : shown;
}
