#include <stdio.h>

unsigned long plugged(unsigned long value);

unsigned long plugged(unsigned long value)
{
    if (value == 12345678902UL)
        fprintf(stderr, "plugin: the rare value %lu\n", value);
    return value ^ value >> 3;
}
