/*
 * A program in several versions, chosen by macros. In each, `step` and `digest` have a bulky block that runs only if
 * there is an argument, and their other blocks all run.
 */
#include <stdio.h>

#define APART __attribute__((noinline))
#define BULK(n) __asm__ volatile(".rept " #n "; nop; .endr")
#ifndef DIGEST
#define DIGEST digest
#endif
#ifndef TURNS
#define TURNS 200000
#endif

volatile long sink;

APART void seldom(long value)
{
    sink += value * 77;
}

APART void often(long value)
{
    sink ^= value + 1234;
}

#ifdef INLINED
__attribute__((always_inline)) inline
#else
APART
#endif
    static long
    DIGEST(long value, int is_odd)
{
    if (is_odd == 1) {
        BULK(200);
        puts("an odd digest");
    }
    for (int i = 0; i < 5; i++)
        value = value % 7 == 3 ? value * 4099 + sink : value + 8191;
    if (value & 64)
        often(value >> 9);
    return value & 0xfffff;
}

#ifdef ADDED
APART void added(long value)
{
    for (int i = 0; i < 9; i++)
        sink += value >> i;
}
#endif

APART long step(long turn, int is_odd)
{
#ifdef ADDED
    added(turn);
#endif
#ifdef EDITED
    if (sink == 0x12345678)
        sink = 99;
#endif
    if (is_odd) {
        BULK(200);
        seldom(turn);
    }
    if (turn % 3 == 0)
        often(turn);
    return DIGEST(turn, is_odd) + 1;
}

int main(int argc, char **argv)
{
    long sum = 0;
    for (long i = 0; i < TURNS; i++)
        sum += step(i, argc - 1);
    return printf("%ld\n", sum) < 0 || !argv;
}
