/* Opens the files on the command line and lists the objects in them. */
#ifndef HOTCOLD_ELF_READ_INPUTS_H
#define HOTCOLD_ELF_READ_INPUTS_H

#include "elf/read/program.h"

struct input_list {
    VEC(struct input) inputs;
    VEC(struct object) objects; /* with names and bytes only; one that is given twice is listed once */
    size_t symbol_count;        /* roughly, in all of them */
};

/* Reports every input that cannot be used, not just the first. */
bool inputs_open(struct input_list *list, struct arena *arena, struct diag *diag, const struct string_vec *paths);

/* `order` lists every object once. */
void inputs_reorder(struct input_list *list, struct arena *arena, const uint32_t *order);

#endif
