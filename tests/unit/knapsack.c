#include "layout/functions/knapsack.h"
#include "base/arith.h"
#include "base/map.h"
#include "unit.h"

enum { MAX_ITEMS = 40, MAX_WEIGHT = 60, ROUNDS = 1500 };

static uint64_t optimum(const struct knapsack_item *items, size_t count, uint64_t capacity)
{
    uint64_t best[MAX_ITEMS * MAX_WEIGHT + 1] = {0};
    for (size_t i = 0; i < count; i++)
        for (uint64_t room = capacity + 1; room-- > items[i].weight;)
            best[room] = max_u64(best[room], best[room - items[i].weight] + items[i].value);
    return best[capacity];
}

/* Values that follow the weights closely are what make the problem hard. */
static size_t make_items(struct knapsack_item *items, uint64_t round)
{
    const size_t count = (size_t)(hash_combine(round, 1) % (MAX_ITEMS + 1));
    for (size_t i = 0; i < count; i++) {
        const uint64_t random = hash_combine(hash_combine(round, 2), i);
        const uint64_t weight = random % MAX_WEIGHT;
        const uint64_t values[] = {(random >> 20) % 100, weight + 10, 3 * weight, (random >> 8) % (UINT64_C(1) << 55)};
        items[i] = (struct knapsack_item){weight, values[round % COUNT_OF(values)]};
    }
    return count;
}

/* Returns whether the search was cut short. */
static bool check_round(uint64_t round, size_t effort)
{
    struct knapsack_item items[MAX_ITEMS];
    const size_t count = make_items(items, round);
    const uint64_t capacity = hash_combine(round, 3) % (count * MAX_WEIGHT / 2 + 1);
    const struct knapsack packed = knapsack_solve(unit_arena, items, count, capacity, effort);
    struct knapsack_item sum = {0};
    for (size_t i = 0; i < count; i++) {
        sum.weight += packed.is_taken[i] ? items[i].weight : 0;
        sum.value += packed.is_taken[i] ? items[i].value : 0;
    }
    CU_ASSERT(sum.weight <= capacity && sum.value == packed.value);
    CU_ASSERT(packed.value + packed.shortfall >= optimum(items, count, capacity));
    for (size_t i = 0; i < count; i++)
        CU_ASSERT(packed.is_taken[i] || sum.weight + items[i].weight > capacity);
    return packed.shortfall > 0;
}

UNIT_TEST(the_knapsack_is_optimal)
{
    for (uint64_t round = 0; round < ROUNDS; round++)
        CU_ASSERT_FALSE(check_round(round, KNAPSACK_EFFORT));
}

UNIT_TEST(a_search_cut_short_bounds_its_loss)
{
    size_t cut_short = 0;
    for (uint64_t round = 0; round < ROUNDS; round++)
        cut_short += check_round(round, 4);
    CU_ASSERT(cut_short > 0);
}

UNIT_TEST(saturated_counts_do_not_overflow)
{
    const struct knapsack_item items[] = {
        {6, UINT64_MAX}, {5, UINT64_MAX / 4 * 3}, {5, UINT64_MAX / 4 * 3}, {UINT64_MAX, 1}};
    const struct knapsack packed = knapsack_solve(unit_arena, items, COUNT_OF(items), 10, KNAPSACK_EFFORT);
    CU_ASSERT(!packed.is_taken[0] && packed.is_taken[1] && packed.is_taken[2] && !packed.is_taken[3]);
}
