#include "tool/compare/statistics.h"

#include <math.h>

#include "base/map.h"
#include "unit.h"

UNIT_TEST(critical_values_are_those_of_the_tables)
{
    CU_ASSERT_DOUBLE_EQUAL(critical_t(1, 0.05), 12.706, 0.001);
    CU_ASSERT_DOUBLE_EQUAL(critical_t(2, 0.01), 9.925, 0.001);
    CU_ASSERT_DOUBLE_EQUAL(critical_t(5, 0.05), 2.571, 0.001);
    CU_ASSERT_DOUBLE_EQUAL(critical_t(30, 0.001), 3.646, 0.001);
}

/* A few percent, and one time in ten a delay of up to half. */
static double noise(uint64_t *draws)
{
    const double small = (double)(hash_combine(1, ++*draws) % 1000) / 20000;
    const double large = (double)(hash_combine(2, *draws) % 1000) / 2000;
    return 1 + small + (hash_combine(3, *draws) % 10 ? 0 : large);
}

UNIT_TEST(intervals_cover_the_true_ratio)
{
    enum { TRIALS = 1000, ROUNDS = 20 };
    uint64_t draws = 0;
    size_t misses = 0;
    size_t found = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        double before[ROUNDS];
        double after[ROUNDS];
        for (size_t i = 0; i < ROUNDS; i++) {
            before[i] = noise(&draws);
            after[i] = 0.9 * noise(&draws);
        }
        const struct estimate estimate = estimate_ratio(before, after, ROUNDS, 0.01);
        misses += estimate.low > 0.9 || estimate.high < 0.9;
        found += estimate.high < 1;
    }
    CU_ASSERT(misses <= TRIALS / 50);
    CU_ASSERT(found >= TRIALS * 3 / 4);
}
