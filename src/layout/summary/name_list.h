/* The first few of many names, for a message that must stay one line. */
#ifndef HOTCOLD_LAYOUT_SUMMARY_NAME_LIST_H
#define HOTCOLD_LAYOUT_SUMMARY_NAME_LIST_H

#include "elf/read/program.h"

struct name_list {
    struct buffer text;
    size_t count;
};

static inline struct name_list name_list_in(struct arena *arena)
{
    return (struct name_list){.text = buffer_in(arena)};
}

/* Both count the name, and show it if there is room. The second demangles it. */
void name_list_add(struct name_list *list, const char *name);
void name_list_add_symbol(struct name_list *list, const char *symbol);
/* As "f in .text.f of a.o". */
void name_list_add_section(struct name_list *list, const struct program *program, size_t index);
/* "a, b, c and 4 more". */
const char *name_list_text(struct name_list *list);

#endif
