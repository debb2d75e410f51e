/* Compilers read weights[i - BIAS] through an address below the array, which may lie in a switch's table. */
#include <stdio.h>

#include "../branchy.h"

#ifndef TYPE
#define TYPE int
#define BIAS 1
#endif

static const TYPE weights[7] = {3, 1, 4, 1, 5, 9, 2};

SEPARATE static int weigh(const int *x, long n)
{
    int sum = 0;
    for (long i = BIAS; i < n + BIAS; i++)
        sum += (int)weights[i - BIAS] * x[i];
    return sum;
}

SEPARATE int subject(int kind, const int *x, long n)
{
    int sum = weigh(x, n / 2);
    for (long i = BIAS; i < n + BIAS; i++)
        sum += (int)weights[i - BIAS] * x[i];
    switch (kind) {
    case 0:
        return sum + x[1];
    case 1:
        return sum * x[2];
    case 2:
        return sum ^ x[3];
    case 3:
    case 7:
        return sum - x[4];
    case 4:
        return sum << x[5];
    case 5:
        return sum | x[6];
    default:
        return -1;
    }
}

int main(int argc, char **argv)
{
    (void)argv;
    const int x[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    for (int i = 0; i < 70; i++)
        printf("%d\n", subject(i % 9, x, i % 7 + argc));
}
