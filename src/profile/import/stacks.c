#include "profile/import/stacks.h"

#include <assert.h>

#include "base/arith.h"

uint32_t stack_push(struct stack_table *table, uint32_t caller, uint32_t frame)
{
    assert(caller == NO_INDEX || caller < table->len);
    const uint32_t index = map_intern(&table->index_by_key, pair_key(caller, frame), (uint32_t)table->len);
    if (index == table->len)
        VEC_PUSH(table->index_by_key.arena, *table, (struct stack){.frame = frame, .caller = caller});
    return index;
}

uint32_t stack_of(struct stack_table *table, const uint32_t *frames, size_t depth)
{
    uint32_t stack = NO_INDEX;
    while (depth-- > 0)
        stack = stack_push(table, stack, frames[depth]);
    return stack;
}

void stack_add_count(struct stack_table *table, uint32_t stack, uint64_t count)
{
    if (stack != NO_INDEX)
        accumulate(&table->items[stack].count, count);
}

void stack_add_call(struct stack_table *table, uint32_t from, uint32_t to, uint64_t count)
{
    if (to != NO_INDEX && count)
        VEC_PUSH(table->index_by_key.arena, table->calls, (struct transfer){from, to, count});
}
