/* A shared library. */
#include <stdio.h>

unsigned long work(unsigned long value);

unsigned long work(unsigned long value)
{
    if (value == 12345678901UL)
        fprintf(stderr, "work: the rare value %lu\n", value);
    return value % 2 ? 3 * value + 1 : value / 2;
}
