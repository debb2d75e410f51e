/*
 * The arrays in an object's data that hold labels: the jump tables of switches, and the arrays of computed gotos. They
 * are found from the data alone, cut wherever anything names a place in them. The code that uses one then says whether
 * it is a table at all, and how far it reaches.
 */
#ifndef HOTCOLD_REWRITE_CODE_TABLES_H
#define HOTCOLD_REWRITE_CODE_TABLES_H

#include "base/map.h"
#include "rewrite/code/survey.h"

struct label_table {
    uint32_t section; /* in the object */
    uint32_t first;   /* its relocations, in the order of their offsets */
    uint32_t count;
    uint32_t whole; /* itself, or the earlier table that a bounds check shows it to be the rest of */
    uint32_t user;  /* a function that jumps through it; or, until then, one that it has a label of; or NO_INDEX */
    uint64_t start;
    uint64_t end;
    uint8_t entry_size;
    bool is_relative;   /* each entry is a label less the table's own address */
    bool is_variable;   /* it has a symbol, which gives its size */
    bool is_dispatched; /* a jump is proved to go through it */
    bool escapes;       /* it, or one of its labels, may be put to some other use */
};

/* What an instruction's memory operand is known to name. */
struct known_address {
    struct place place;
    bool is_indexed; /* something is added to it */
};

struct label_tables {
    VEC_FIELDS(struct label_table); /* by section, then start */
    struct map variable_starts;     /* of all the variables in their sections */
    /* These two are by function and instruction, from follow_addresses. */
    struct map switch_by_jump;
    struct map address_by_instruction;
    VEC(struct known_address) addresses;
};

/* Also sets `names_table` in the functions whose code refers to one. */
struct label_tables find_label_tables(struct survey *survey);

/* The one that holds this byte, or NO_INDEX. */
uint32_t table_at(const struct label_tables *tables, struct place place);

/* A variable that `function` may mean by an address before it, as in `labels[i - 1]`; or NO_INDEX. */
uint32_t table_after(const struct label_tables *tables, const struct survey *survey, uint32_t function,
                     struct place place);

/* The jump table that this one follows without a gap, and may be the rest of; or NO_INDEX. */
uint32_t table_cut_from(const struct label_tables *tables, uint32_t index);

void note_dispatch(struct label_tables *tables, uint32_t index, uint32_t user);

/*
 * Joins to a table those after it that the bounds check before `jump` lets it reach. They were cut off by the address
 * of some array less a bias, as gcc takes it for `w[i - 1]`. Returns whether there are any.
 */
bool extend_to_bound(struct label_tables *tables, uint32_t index, const struct survey *survey,
                     const struct code_function *function, const struct code_instruction *jump);

/* The place that one of the table's relocations names. */
struct place table_entry_place(const struct survey *survey, const struct label_tables *tables,
                               const struct label_table *table, const struct edit_relocation *relocation);

/* On a machine that builds an address in several steps: finds the packed tables, and what else each step names. */
void follow_addresses(struct survey *survey, struct label_tables *tables);

/* Follows each address of a table through the code, to learn which are jumped through, and which escape. */
void trace_tables(struct survey *survey, struct label_tables *tables);

static inline const struct edit_relocation *table_entry(const struct survey *survey, const struct label_table *table,
                                                        uint32_t index)
{
    return &survey->edit->sections.items[table->section]
                .relocations.items[survey->relocation_orders[table->section][table->first + index]];
}

#endif
