/* What is peculiar to AArch64 in compiled code. It prints a sum for each function. */
#include <stdatomic.h>
#include <stdio.h>

#include "../branchy.h"

/* Compilers size assembly by its lines. */
#define TEN(text) text text text text text text text text text text
#define WORK_1 "add %w0, %w0, #1\n"
#define WORK_2 WORK_1 WORK_1
#define WORK_3 WORK_2 WORK_1
#define WORK_4 WORK_2 WORK_2
#define WORK_40 TEN(WORK_4)
#define WORK_4000 TEN(TEN(WORK_40))
#define BULK(count) __asm__ volatile(WORK_##count : "+r"(sum))
#define CASE(n, count)       \
    case n:                  \
        BULK(count);         \
        sum = 3 * sum + (n); \
        break;
#define FOUR(n, count) CASE(n, count) CASE((n) + 1, count) CASE((n) + 2, count) CASE((n) + 3, count)
#define SWITCH(value, count) \
    switch (value) {         \
        FOUR(0, count)       \
        FOUR(4, count)       \
        FOUR(8, count)       \
        FOUR(12, count)      \
        FOUR(16, count)      \
    default:                 \
        sum++;               \
    }

static SEPARATE unsigned leaf(unsigned x)
{
    return x * 7 + 1;
}

SEPARATE unsigned byte_table(unsigned x)
{
    unsigned sum = x;
    SWITCH(x % 23, 1)
    return sum;
}

SEPARATE unsigned half_table(unsigned x)
{
    unsigned sum = x;
    SWITCH(x % 23, 40)
    return sum;
}

/* Its tests of bits cannot reach across it either. */
SEPARATE unsigned word_table(unsigned x)
{
    unsigned sum = x;
    BRANCHY(x, sum);
#ifndef SMALL
    SWITCH(x % 23, 4000)
#endif
    BRANCHY(x, sum);
    return sum;
}

/* The tables' addresses are taken before the loop, and kept across calls. The second has no bounds check. */
SEPARATE unsigned hoisted_tables(unsigned x)
{
    unsigned sum = x;
    for (unsigned i = 0; i < x; i++) {
        if (x > 1000)
            BULK(40);
        SWITCH((sum = leaf(sum)) % 23, 2)
        switch (leaf(sum) % 16) {
            FOUR(0, 1)
            FOUR(4, 2)
            FOUR(8, 3)
            FOUR(12, 4)
        default:
            __builtin_unreachable();
        }
    }
    return sum;
}

SEPARATE unsigned spilled_table(unsigned x)
{
    unsigned sum = x;
    for (unsigned i = 0; i < x; i++) {
        __asm__ volatile("" ::
                             : "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",
                               "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27",
                               "x28", "x30");
        SWITCH(sum % 23, 2)
    }
    return sum;
}

/* gcc finds both arrays from one anchor. */
SEPARATE unsigned anchored_labels(unsigned x)
{
    static void *const first[] = {&&a, &&b, &&c};
    static void *const second[] = {&&c, &&a, &&done, &&b};
    static volatile unsigned two = 2;
    unsigned sum = x;
    goto *first[x % 3];
a:
    BRANCHY(x, sum);
    goto *second[(x /= 2) ? sum % 4 : two];
b:
    SWITCH(sum % 23, 1)
    goto *second[(x /= 2) ? sum % 4 : two];
c:
    sum = leaf(sum);
    goto *second[(x /= 2) ? sum % 4 : two];
done:
    return sum;
}

static atomic_uint shared;

SEPARATE unsigned exclusive(unsigned x)
{
    unsigned sum = x;
    BRANCHY(x, sum);
    unsigned seen = x % 2 ? atomic_load_explicit(&shared, memory_order_relaxed) : x;
    if (atomic_compare_exchange_strong(&shared, &seen, sum))
        sum += atomic_fetch_add(&shared, x);
    BRANCHY(x, sum);
    return sum + seen;
}

/* Snippets and thunks use these two registers. */
SEPARATE unsigned holds_scratch(unsigned x)
{
    register unsigned first __asm__("x16") = x;
    register unsigned second __asm__("x17") = ~x;
    __asm__ volatile("" : "+r"(first), "+r"(second));
    BRANCHY(x, first);
    BRANCHY(x, second);
    __asm__ volatile("" : "+r"(first), "+r"(second));
    return first - second;
}

/* With BTI, this is `br x16`. */
SEPARATE unsigned tail_call(unsigned x)
{
    static unsigned (*volatile const functions[])(unsigned) = {leaf, byte_table, holds_scratch};
    unsigned sum = x;
    BRANCHY(x, sum);
    return functions[x % 3](sum);
}

_Thread_local unsigned per_thread;
extern FILE *stdout; /* NOLINT(readability-redundant-declaration) */

SEPARATE unsigned thread_local_and_got(unsigned x)
{
    unsigned sum = x;
    BRANCHY(x, sum);
    per_thread += x % 2 ? sum : stdout != NULL;
    BRANCHY(x, sum);
    return sum + per_thread;
}

static void report(const char *name, unsigned (*function)(unsigned))
{
    unsigned sum = 0;
    for (unsigned x = 0; x < INPUTS; x++)
        sum = 31 * sum + function(x);
    printf("%s %u\n", name, sum);
}

#define REPORT(function) report(#function, function)

int main(void)
{
    REPORT(byte_table);
    REPORT(half_table);
    REPORT(word_table);
    REPORT(hoisted_tables);
    REPORT(spilled_table);
    REPORT(anchored_labels);
    REPORT(exclusive);
    REPORT(holds_scratch);
    REPORT(tail_call);
    REPORT(thread_local_and_got);
    return 0;
}
