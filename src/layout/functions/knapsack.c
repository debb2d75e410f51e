/*
 * Sort by value per weight and take items until one does not fit. The best choice differs from that one only near the
 * break, so widen a window around it, an item at a time, keeping each choice that no lighter one beats and whose
 * fractional bound still exceeds the best so far. This is the expanding core of Pisinger's minimal algorithm.
 */
#include "layout/functions/knapsack.h"

#include "base/arith.h"

/* Weights and values are kept below this, so that sums of two cannot overflow. */
#define LARGEST_SUM (UINT64_C(1) << 62)

struct ranked_item {
    uint64_t weight;
    uint64_t value;
    uint32_t item;
};

/* One entry taken or dropped, on top of earlier changes. */
struct change {
    uint32_t entry;
    uint32_t earlier;
};

struct state {
    uint64_t weight;
    uint64_t value;
    uint32_t change;
};

struct states {
    VEC_FIELDS(struct state);
};

struct core_search {
    struct arena *arena;
    VEC(struct ranked_item) entries; /* densest first */
    uint64_t capacity;
    size_t low; /* the window: entries before it are taken, and those from `high` on are not */
    size_t high;
    struct states states; /* by rising weight and value */
    struct states spare;
    VEC(struct change) changes;
    struct state best;
};

static uint64_t high_product(uint64_t a, uint64_t b)
{
    const uint64_t low = (a & UINT32_MAX) * (b & UINT32_MAX);
    const uint64_t middle = (a >> 32) * (b & UINT32_MAX) + (low >> 32);
    const uint64_t carry = (a & UINT32_MAX) * (b >> 32) + (middle & UINT32_MAX);
    return (a >> 32) * (b >> 32) + (middle >> 32) + (carry >> 32);
}

/* a * b against c * d, exactly: rounding would make the choice depend on the host. */
static int compare_products(uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
    const uint64_t left = high_product(a, b);
    const uint64_t right = high_product(c, d);
    return left != right ? COMPARE(left, right) : COMPARE(a * b, c * d);
}

static int compare_density(const void *left, const void *right)
{
    const struct ranked_item *a = left;
    const struct ranked_item *b = right;
    const int order = compare_products(b->value, a->weight, a->value, b->weight);
    return order ? order : COMPARE(a->item, b->item);
}

/* Whether filling or shedding the state's excess, at the best rate outside the window, could beat the best. */
static bool is_promising(const struct core_search *search, const struct state *state)
{
    const uint64_t goal = search->best.value + 1;
    if (state->weight <= search->capacity) {
        if (search->high == search->entries.len)
            return false;
        const struct ranked_item *next = &search->entries.items[search->high];
        return compare_products(search->capacity - state->weight, next->value, goal - state->value, next->weight) >= 0;
    }
    if (search->low == 0 || state->value < goal || state->weight >= 2 * LARGEST_SUM)
        return false;
    const struct ranked_item *last = &search->entries.items[search->low - 1];
    return compare_products(state->value - goal, last->weight, state->weight - search->capacity, last->value) >= 0;
}

/* `changed` is the entry that this state has just taken or dropped, or NO_INDEX. */
static void offer(struct core_search *search, struct state state, uint32_t changed)
{
    if (search->spare.len && search->spare.items[search->spare.len - 1].value >= state.value)
        return;
    const bool is_best = state.weight <= search->capacity && state.value > search->best.value;
    if (!is_best && !is_promising(search, &state))
        return;
    if (changed != NO_INDEX) {
        VEC_PUSH(search->arena, search->changes, (struct change){changed, state.change});
        state.change = (uint32_t)search->changes.len - 1;
    }
    if (is_best)
        search->best = state;
    VEC_PUSH(search->arena, search->spare, state);
}

/* Merges the states as they are with the same states once the entry has changed sides. */
static void widen(struct core_search *search, size_t index, bool is_taking)
{
    const struct ranked_item *entry = &search->entries.items[index];
    const struct states old = search->states;
    search->spare.len = 0;
    size_t kept = 0;
    for (size_t i = 0; i < old.len; i++) {
        struct state changed = old.items[i];
        changed.weight = is_taking ? changed.weight + entry->weight : changed.weight - entry->weight;
        changed.value = is_taking ? changed.value + entry->value : changed.value - entry->value;
        while (kept < old.len && (old.items[kept].weight < changed.weight ||
                                  (old.items[kept].weight == changed.weight && old.items[kept].value >= changed.value)))
            offer(search, old.items[kept++], NO_INDEX);
        offer(search, changed, (uint32_t)index);
    }
    while (kept < old.len)
        offer(search, old.items[kept++], NO_INDEX);
    search->states = search->spare;
    search->spare = old;
}

static void list_entries(struct core_search *search, const struct knapsack_item *items, size_t count)
{
    /* Only a profile whose counts have saturated needs scaling. */
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        accumulate(&total, items[i].value);
    const uint64_t divisor = total < LARGEST_SUM ? 1 : 4 * (uint64_t)count;
    for (uint32_t i = 0; i < count; i++)
        if (items[i].value / divisor && items[i].weight <= search->capacity)
            VEC_PUSH(search->arena, search->entries,
                     (struct ranked_item){items[i].weight, items[i].value / divisor, i});
    VEC_SORT(search->entries, compare_density);
}

/* Marks the best choice found. Returns the item at the break if a better one may exist, else NO_INDEX. */
static uint32_t search_for_best(struct core_search *search, bool *is_taken, size_t effort)
{
    const struct ranked_item *entries = search->entries.items;
    const size_t count = search->entries.len;
    size_t at_break = 0;
    for (; at_break < count && entries[at_break].weight <= search->capacity - search->best.weight; at_break++) {
        search->best.weight += entries[at_break].weight;
        search->best.value += entries[at_break].value;
        is_taken[entries[at_break].item] = true;
    }
    if (at_break == count)
        return NO_INDEX;

    search->low = search->high = at_break;
    VEC_PUSH(search->arena, search->states, search->best);
    for (size_t steps = 0; search->states.len && (search->low > 0 || search->high < count) && steps < effort;) {
        steps += 2 * search->states.len;
        if (search->high < count)
            widen(search, search->high++, true);
        if (search->low > 0)
            widen(search, --search->low, false);
    }
    for (uint32_t at = search->best.change; at != NO_INDEX; at = search->changes.items[at].earlier)
        is_taken[entries[search->changes.items[at].entry].item] = search->changes.items[at].entry >= at_break;
    return search->states.len && (search->low > 0 || search->high < count) ? entries[at_break].item : NO_INDEX;
}

struct knapsack knapsack_solve(struct arena *arena, const struct knapsack_item *items, size_t count, uint64_t capacity,
                               size_t effort)
{
    struct core_search search = {
        .arena = arena_new(), .capacity = min_u64(capacity, LARGEST_SUM), .best = {.change = NO_INDEX}};
    bool *is_taken = ARENA_ARRAY(arena, bool, count);
    list_entries(&search, items, count);
    const uint32_t in_doubt = search_for_best(&search, is_taken, effort);
    arena_free(search.arena);

    struct knapsack result = {is_taken, 0, in_doubt == NO_INDEX ? 0 : items[in_doubt].value};
    uint64_t capacity_left = search.capacity - search.best.weight;
    for (size_t i = 0; i < count; i++) {
        if (!is_taken[i] && items[i].weight <= capacity_left) {
            is_taken[i] = true;
            capacity_left -= items[i].weight;
        }
        accumulate(&result.value, is_taken[i] ? items[i].value : 0);
    }
    return result;
}
