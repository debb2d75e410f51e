#include "rewrite/code/values.h"

enum { KIND_BITS = 3, SET_SHIFT = 2 };

/* A fact is its table, its kind and this bit. So those in doubt sort last, and are the first that a full set drops. */
#define IN_DOUBT (UINT32_C(1) << 31)

struct fact_set {
    uint32_t len;
    uint32_t facts[MAX_FACTS]; /* ascending */
};

static uint32_t table_of(uint32_t fact)
{
    return (fact & ~IN_DOUBT) >> KIND_BITS;
}

static enum fact_kind kind_of(uint32_t fact)
{
    return (enum fact_kind)(fact & ((1U << KIND_BITS) - 1));
}

static uint32_t with_kind(uint32_t fact, enum fact_kind kind)
{
    return fact - kind_of(fact) + kind;
}

static struct fact_set set_of(const struct values *values, uint32_t value)
{
    return values->sets.items[value >> SET_SHIFT];
}

static void escape(const struct values *values, uint32_t fact)
{
    values->tables->items[table_of(fact)].escapes |= !(fact & IN_DOUBT);
}

/* Registers that are long dead gather the tables of many switches. One that is dropped just explains no jump. */
static void add_fact(const struct values *values, struct fact_set *set, uint32_t fact)
{
    for (uint32_t i = 0; i < set->len; i++) {
        if (set->facts[i] == fact)
            return;
        if (set->facts[i] > fact) {
            const uint32_t larger = set->facts[i];
            set->facts[i] = fact;
            fact = larger;
        }
    }
    if (set->len < MAX_FACTS)
        set->facts[set->len++] = fact;
    else if (values->tables->items[table_of(fact)].is_variable)
        escape(values, fact);
}

static uint32_t value_of_set(struct values *values, const struct fact_set *set, uint32_t bits)
{
    if (!set->len)
        return bits;
    const struct str key = {(const char *)set->facts, set->len * sizeof *set->facts};
    const uint32_t number = str_map_intern(&values->numbers, key, (uint32_t)values->sets.len);
    if (number == values->sets.len)
        VEC_PUSH(values->arena, values->sets, *set);
    return number << SET_SHIFT | bits;
}

struct values values_for(struct arena *arena, struct label_tables *tables)
{
    struct values values = {.arena = arena, .tables = tables, .numbers = str_map_copying_in(arena)};
    VEC_PUSH(arena, values.sets, (struct fact_set){0});
    return values;
}

uint32_t value_of_fact(struct values *values, uint32_t table, enum fact_kind kind)
{
    return value_of_set(values, &(struct fact_set){1, {table << KIND_BITS | kind}}, 0);
}

uint32_t value_join(struct values *values, uint32_t a, uint32_t b)
{
    if (!has_facts(a) || !has_facts(b) || a >> SET_SHIFT == b >> SET_SHIFT)
        return a | b;
    struct fact_set joined = set_of(values, a);
    const struct fact_set more = set_of(values, b);
    for (uint32_t i = 0; i < more.len; i++)
        add_fact(values, &joined, more.facts[i]);
    return value_of_set(values, &joined, (a | b) & VALUE_BITS);
}

static bool holds(const struct fact_set *set, uint32_t table, enum fact_kind kind)
{
    for (uint32_t i = 0; i < set->len; i++)
        if (table_of(set->facts[i]) == table && kind_of(set->facts[i]) == kind)
            return true;
    return false;
}

static void add_terms(const struct values *values, struct fact_set *sum, const struct fact_set *terms,
                      const struct fact_set *others)
{
    for (uint32_t i = 0; i < terms->len; i++) {
        const uint32_t fact = terms->facts[i];
        const enum fact_kind kind = kind_of(fact);
        if (kind == FACT_OFFSET && holds(others, table_of(fact), FACT_START))
            add_fact(values, sum, with_kind(fact, FACT_LABEL));
        else if (kind == FACT_OFFSET || kind == FACT_LABEL)
            escape(values, fact);
        else if (kind != FACT_START || !holds(others, table_of(fact), FACT_OFFSET))
            add_fact(values, sum, with_kind(fact, kind == FACT_FROM_GOT ? FACT_START : FACT_WITHIN));
    }
}

uint32_t value_sum(struct values *values, uint32_t a, uint32_t b)
{
    if (!has_facts(a) && !has_facts(b))
        return VALUE_COMPUTED;
    const struct fact_set left = set_of(values, a);
    const struct fact_set right = set_of(values, b);
    struct fact_set sum = {0};
    add_terms(values, &sum, &left, &right);
    add_terms(values, &sum, &right, &left);
    const bool may_be_other = ((left.len ? a : 0) | (right.len ? b : 0)) & VALUE_BITS;
    return value_of_set(values, &sum, !sum.len || may_be_other ? VALUE_COMPUTED : 0);
}

uint32_t value_load(struct values *values, uint32_t address, size_t size)
{
    if (!has_facts(address))
        return VALUE_FOREIGN;
    const struct fact_set places = set_of(values, address);
    struct fact_set loaded = {0};
    for (uint32_t i = 0; i < places.len; i++) {
        const uint32_t fact = places.facts[i];
        const struct label_table *table = &values->tables->items[table_of(fact)];
        if ((kind_of(fact) == FACT_START || kind_of(fact) == FACT_WITHIN) && size == table->entry_size)
            add_fact(values, &loaded, with_kind(fact, table->is_relative ? FACT_OFFSET : FACT_LABEL));
        else
            escape(values, fact);
    }
    return value_of_set(values, &loaded, !loaded.len || (address & VALUE_BITS) ? VALUE_FOREIGN : 0);
}

uint32_t value_in_doubt(struct values *values, uint32_t value, bool only_relative)
{
    if (!has_facts(value))
        return value;
    const struct fact_set old = set_of(values, value);
    struct fact_set doubted = {0};
    for (uint32_t i = 0; i < old.len; i++) {
        const bool is_spared = only_relative && !values->tables->items[table_of(old.facts[i])].is_relative;
        add_fact(values, &doubted, old.facts[i] | (is_spared ? 0 : IN_DOUBT));
    }
    const bool is_same = memcmp(&old, &doubted, sizeof old) == 0;
    return is_same ? value : value_of_set(values, &doubted, value & VALUE_BITS);
}

void value_escapes(const struct values *values, uint32_t value, bool only_absolute)
{
    const struct fact_set *set = &values->sets.items[value >> SET_SHIFT];
    for (uint32_t i = 0; i < set->len; i++)
        if (!only_absolute || !values->tables->items[table_of(set->facts[i])].is_relative)
            escape(values, set->facts[i]);
}

size_t value_tables(const struct values *values, uint32_t value, uint32_t tables[MAX_FACTS])
{
    const struct fact_set set = set_of(values, value);
    struct fact_set found = {0};
    for (uint32_t i = 0; i < set.len; i++)
        if (kind_of(set.facts[i]) == FACT_LABEL)
            add_fact(values, &found, set.facts[i] & ~IN_DOUBT);
        else
            escape(values, set.facts[i]);
    for (uint32_t i = 0; i < found.len; i++)
        tables[i] = table_of(found.facts[i]);
    return found.len;
}
