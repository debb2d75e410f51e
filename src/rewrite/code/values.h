/* What a register may hold, as far as tables of labels go. A value is a small set of facts, known by a number. */
#ifndef HOTCOLD_REWRITE_CODE_VALUES_H
#define HOTCOLD_REWRITE_CODE_VALUES_H

#include "base/str_map.h"
#include "rewrite/code/tables.h"

/* A value is these bits, for what it may hold besides, and above them the number of its set. */
enum {
    VALUE_FOREIGN = 1,  /* something that was passed in, loaded or made as a constant */
    VALUE_COMPUTED = 2, /* a sum or a difference of such things */
    VALUE_BITS = VALUE_FOREIGN | VALUE_COMPUTED,
};

enum fact_kind {
    FACT_START,    /* the table's address */
    FACT_WITHIN,   /* that, plus something */
    FACT_FROM_GOT, /* its distance from the GOT */
    FACT_OFFSET,   /* an entry of a relative table */
    FACT_LABEL,
};

struct values {
    struct arena *arena;
    struct label_tables *tables;
    struct str_map numbers;
    VEC(struct fact_set) sets;
};

struct values values_for(struct arena *arena, struct label_tables *tables);

static inline bool has_facts(uint32_t value)
{
    return value > VALUE_BITS;
}

uint32_t value_of_fact(struct values *values, uint32_t table, enum fact_kind kind);

/* One or the other. */
uint32_t value_join(struct values *values, uint32_t a, uint32_t b);
/* These two note an escape for every fact that they cannot carry on. */
uint32_t value_sum(struct values *values, uint32_t a, uint32_t b);
uint32_t value_load(struct values *values, uint32_t address, size_t size);

/* The value may have been lost, as in a call. It can still explain a jump, but no use of it counts as an escape. */
uint32_t value_in_doubt(struct values *values, uint32_t value, bool only_relative);

/* The value is used in some way that is not followed. */
void value_escapes(const struct values *values, uint32_t value, bool only_absolute);

enum { MAX_FACTS = 8 };

/* For a jump to the value: lists the tables whose labels it may hold, and notes that any other fact escapes. */
size_t value_tables(const struct values *values, uint32_t value, uint32_t tables[MAX_FACTS]);

#endif
