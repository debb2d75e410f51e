/* Input-section statements, as linker scripts and GNU ld's ordering file spell them. */
#ifndef HOTCOLD_OUTPUT_STATEMENTS_H
#define HOTCOLD_OUTPUT_STATEMENTS_H

#include "output/namesakes.h"

struct statement_writer {
    const struct plan *plan;
    struct namesakes namesakes;
    struct layout_text *out;
    struct buffer name;
    bool *is_written;        /* by group */
    bool *is_holder_written; /* by holder */
};

struct statement_writer statement_writer_new(const struct plan *plan, struct layout_text *out);

/* One statement a line, since within one statement the input order wins. */
void put_region_statements(struct statement_writer *writer, enum region region, const char *indent);

/*
 * Sweeps up what has the region's prefix in inputs that hotcold never saw, such as libraries and LTO's output.
 * Writes nothing if that would take a known section that belongs elsewhere, or could overrun a budget.
 */
void put_prefix_statement(struct statement_writer *writer, enum region region, const char *indent);

/* A glob that matches just `name`, or nearly: `unspellable` characters and line ends become '?'. */
void put_literal_glob(struct buffer *out, const char *name, const char *unspellable);

#endif
