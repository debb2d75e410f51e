/* A switch, and jumps by differences from a label at the entry, as gcc's manual advises for shared libraries. */
#include <stdio.h>

#include "../branchy.h"

#ifndef LINKAGE
#define LINKAGE static
#endif

const unsigned char *next;
long sum;

SEPARATE LINKAGE long subject(void)
{
    static const int offsets[] = {&&add - &&top,  &&multiply - &&top, &&negate - &&top,
                                  &&skip - &&top, &&flip - &&top,     &&end - &&top};
#define NEXT goto *(&&top + offsets[*next++])
top:
    switch (*next++) {
    case 0:
    add:
        sum += 3;
        NEXT;
    case 1:
    multiply:
        sum = sum > 1000 ? sum % 997 : sum * 5;
        NEXT;
    case 2:
    negate:
        sum = -sum;
        NEXT;
    case 3:
    skip:
        next += sum & 1;
        NEXT;
    case 4:
    flip:
        sum ^= 0x55;
        NEXT;
    case 5:
    end:
        return sum;
    default:
        return -1;
    }
}

int main(void)
{
    static const unsigned char code[] = {0, 1, 2, 3, 0, 4, 1, 2, 0, 3, 4, 1, 1, 5, 5};
    for (int i = 0; i < 10; i++) {
        next = code + i;
        sum = i;
        printf("%ld\n", subject());
    }
}
