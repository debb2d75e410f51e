/* Arithmetic on counts and sizes. Sums saturate, since wrapping would make the hottest code look cold. */
#ifndef HOTCOLD_BASE_ARITH_H
#define HOTCOLD_BASE_ARITH_H

#include <stdbool.h>
#include <stdint.h>

/* Shares and ratios are kept as whole numbers of these, so that 99.9999% is exact. */
enum { MILLIONTHS = 1000000 };

struct optional {
    uint64_t value;
    bool is_set;
};

static inline uint64_t value_or(struct optional optional, uint64_t fallback)
{
    return optional.is_set ? optional.value : fallback;
}

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static inline uint64_t multiply_saturating(uint64_t a, uint64_t b)
{
    uint64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static inline void accumulate(uint64_t *sum, uint64_t amount)
{
    *sum = add_saturating(*sum, amount);
}

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* By a share from 0 to 1. */
static inline uint64_t scaled_down(uint64_t count, double share)
{
    const double result = (double)count * share;
    return result >= (double)count ? count : result > 0 ? (uint64_t)result : 0;
}

/* `alignment` is a power of two. */
static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
    return add_saturating(value, alignment - 1) & ~(alignment - 1);
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0.0;
}

#endif
