/* For programs whose blocks are shuffled. Each function at stake has enough blocks that no shuffle leaves it as it was.
 */
#ifndef HOTCOLD_TESTS_BRANCHY_H
#define HOTCOLD_TESTS_BRANCHY_H

#ifdef __clang__
#define SEPARATE __attribute__((noinline))
#else
#define SEPARATE __attribute__((noipa))
#endif

/* The empty assembly keeps the compiler from using a conditional move. */
#define ON_BIT(x, bit, sum)                  \
    if ((x) & (1U << (bit))) {               \
        __asm__ volatile("" : "+r"(sum));    \
        (sum) = (sum) * (2 * (bit) + 3) + 1; \
    }

#define BRANCHY(x, sum)   \
    do {                  \
        ON_BIT(x, 0, sum) \
        ON_BIT(x, 1, sum) \
        ON_BIT(x, 2, sum) \
        ON_BIT(x, 3, sum) \
        ON_BIT(x, 4, sum) \
    } while (0)

enum { INPUTS = 64 };

#endif
