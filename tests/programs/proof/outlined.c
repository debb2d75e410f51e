/* LLVM's outliner makes functions of the stores, while the flags from the arithmetic before them are live. */
#include <stdio.h>

#include "../branchy.h"

long shared[8];

#define SUM(name, k)                                             \
    SEPARATE long name(long a, long b, volatile long *p)         \
    {                                                            \
        long x;                                                  \
        const int over = __builtin_add_overflow(a, b * (k), &x); \
        p[0] = a;                                                \
        p[1] = b;                                                \
        p[2] = a;                                                \
        p[3] = b;                                                \
        p[4] = 77;                                               \
        p[5] = a;                                                \
        return over ? (k) : x;                                   \
    }

#define DROP(name, k)                   \
    SEPARATE void name(long *q, long a) \
    {                                   \
        const long left = --q[k];       \
        shared[0] = 1;                  \
        shared[1] = 2;                  \
        shared[2] = 3;                  \
        shared[3] = a;                  \
        shared[4] = 5;                  \
        if (!left)                      \
            puts(#name);                \
    }

SUM(sum_1, 1)
SUM(sum_2, 2)
SUM(sum_3, 3)
SUM(sum_5, 5)
DROP(drop_0, 0)
DROP(drop_1, 1)
DROP(drop_2, 2)
DROP(drop_3, 3)

int main(void)
{
    long p[8];
    long q[4] = {1, 2, 3, 4};
    const long a = 0x7ffffffffffffffc;
    for (long i = 0; i < 4; i++) {
        printf("%ld %ld %ld %ld\n", sum_1(a, i, p) % 1000, sum_2(a, i, p) % 1000, sum_3(a, i, p) % 1000,
               sum_5(a, i, p) % 1000);
        drop_0(q, i);
        drop_1(q, i);
        drop_2(q, i);
        drop_3(q, i);
    }
}
