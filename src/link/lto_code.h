/* Reads what the first link of an LTO build made. */
#ifndef HOTCOLD_LINK_LTO_CODE_H
#define HOTCOLD_LINK_LTO_CODE_H

#include "input/inlining.h"
#include "link/lto.h"

/* The code of the second link: those objects, and then the inputs that LTO leaves alone. NULL after an error. */
const struct program *read_lto_program(const struct link_setup *setup, const struct lto_inputs *lto,
                                       const struct string_vec *objects, size_t jobs);

/* For gcc's LTO, whose objects do not tell: what the first link's output says was inlined where. Else it is empty. */
struct inlining read_lto_inlining(const struct link_setup *setup, const struct program *program, size_t jobs);

#endif
