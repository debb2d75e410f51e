/* Its argument is the kind of most of the items. */
#include <stdio.h>
#include <stdlib.h>

#include "leaves.h"

SEPARATE static int own(int value)
{
    return value ^ value >> 3;
}

SEPARATE int direct(const struct item *item, int round)
{
    int sum = value_of(item); /* call */
    do_nothing();
    sum += clamp(round % 13, 2, 10) + length_of(name_of(round)) + own(round);
    return sum + next_ticket() % 7 + next_in_thread() + (int)halve(round);
}

SEPARATE int indirect(const struct item *item)
{
    return item->weigh(item) + 3; /* guard */
}

SEPARATE int through_variable(const struct item *item)
{
    return chosen(item) + 5;
}

SEPARATE int tail(const struct item *item)
{
    return item->weigh(item);
}

SEPARATE int direct_tail(const struct item *item)
{
    return value_of(item + 1);
}

SEPARATE int watched(int round)
{
    const void *first = caller();
    return (first != caller()) + seventh(round, 1, 2, 3, 4, 5, round, 7, 8);
}

int main(int argc, char **argv)
{
    const int kind = argc > 1 ? argv[1][0] - '0' : 0;
    const int rounds = argc > 2 ? 100 : 2000;
    unsigned sum = 0;
    for (int round = 0; round < rounds; round++) {
        const struct item items[] = {make_item(round, round % 16 ? kind : round % 3), make_item(7, 2)};
        sum = sum * 3 + (unsigned)(direct(items, round) + indirect(items) + through_variable(items) + tail(items) +
                                   direct_tail(items) + watched(round) + (items[0].weigh == value_of));
        if (round == rounds - rounds / 20)
            chosen = items[0].weigh;
    }
    printf("%u\n", sum);
    return 0;
}
