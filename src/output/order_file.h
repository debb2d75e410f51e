/* The three kinds of order file. mold has none: it needs renamed objects. */
#ifndef HOTCOLD_OUTPUT_ORDER_FILE_H
#define HOTCOLD_OUTPUT_ORDER_FILE_H

#include "output/namesakes.h"

/* Symbols, for lld's --symbol-ordering-file. */
struct layout_text order_for_lld(struct arena *arena, const struct plan *plan);
/* Section names, for gold's --section-ordering-file. */
struct layout_text order_for_gold(struct arena *arena, const struct plan *plan);
/* Script statements, for the --section-ordering-file of GNU ld 2.44 and later. */
struct layout_text order_for_bfd(struct arena *arena, const struct plan *plan);

#endif
