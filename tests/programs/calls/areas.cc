// Exceptions come from a callee, and with FAULTS from a fault in one. Its argument is the kind of most of the shapes.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "shapes.h"

static int cleanups;

struct Guard {
    ~Guard()
    {
        cleanups++;
    }
};

__attribute__((noinline)) int measure(const geometry::Shape &shape, const int *scale, const int *other)
{
    const Guard guard;
    const int area = shape.area(scale); // area
    return area + geometry::peek(other);
}

int main(int argc, char **argv)
{
    const int kind = argc > 1 ? atoi(argv[1]) : 0;
    const std::unique_ptr<geometry::Shape> usual(geometry::make_shape(kind));
    const std::unique_ptr<geometry::Shape> rare(geometry::make_shape(!kind));
    const int rounds = argc > 2 ? 100 : 2000;
    int period = 1 << 30;
#ifdef FAULTS
    struct sigaction action = {};
    action.sa_handler = [](int) { throw -1; };
    action.sa_flags = SA_NODEFER;
    sigaction(SIGSEGV, &action, nullptr);
    period = 97;
#endif
    int sum = 0;
    for (int round = 1; round < rounds; round++) {
        try {
            sum += measure(round % 16 ? *usual : *rare, round % period ? &round : nullptr,
                           (round + 9) % period ? &round : nullptr);
        } catch (int thrown) {
            sum += thrown;
        }
    }
    printf("%d %d\n", sum, cleanups);
}
