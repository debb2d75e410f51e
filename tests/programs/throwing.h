/* Both objects of the C++ program have a copy of this, compiled in different ways. */
#include "branchy.h"

extern unsigned trail;
void may_throw(unsigned x);

struct guard {
    unsigned mark;
    ~guard()
    {
        trail = 31 * trail + mark;
    }
};

extern "C" SEPARATE inline unsigned in_both_objects(unsigned x)
{
    unsigned sum = x;
    const guard outer{1};
    try {
        BRANCHY(x, sum);
        may_throw(x);
    } catch (long thrown) {
        sum += static_cast<unsigned>(thrown);
    }
    return sum;
}
