#include "throwing.h"

unsigned trail;

void may_throw(unsigned x)
{
    if (x % 5 == 1)
        throw static_cast<int>(x);
    if (x % 5 == 2)
        throw static_cast<long>(x);
    if (x % 5 == 3)
        throw "text";
}

extern "C" unsigned uses_other_copy(unsigned x)
{
    return in_both_objects(x) + 1;
}

extern "C" unsigned stack_arguments(unsigned a, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned g,
                                    unsigned h)
{
    may_throw(a);
    return g + h;
}
