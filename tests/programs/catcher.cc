/* Unwinding through split functions. It prints a sum for each, which includes the order that destructors ran in. */
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>

#include <exception>

#include "throwing.h"

extern "C" {
unsigned uses_other_copy(unsigned x);
unsigned stack_arguments(unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned);

SEPARATE unsigned nested_handlers(unsigned x)
{
    unsigned sum = x;
    const guard outer{2};
    try {
        const guard middle{3};
        if (x & 8)
            may_throw(x / 2);
        try {
            const guard inner{4};
            BRANCHY(x, sum);
            may_throw(x);
        } catch (int thrown) {
            sum += static_cast<unsigned>(thrown);
            if (x & 2)
                throw;
        }
        may_throw(x / 3);
    } catch (long) {
        sum *= 3;
    } catch (const char *text) {
        sum += static_cast<unsigned char>(text[x % 4]);
    }
    return sum;
}

/* The landing pad finds its locals only if the unwinder pops the arguments, by GNU_args_size. */
SEPARATE unsigned pushes_arguments(unsigned x)
{
    volatile unsigned local = x * 9;
    unsigned sum = x;
    try {
        if (x & 1)
            sum += stack_arguments(x, 2, 3, 4, 5, 6, sum, 8);
        BRANCHY(x, sum);
        sum += stack_arguments(x / 2, 2, 3, 4, 5, 6, 7, sum);
    } catch (...) {
        sum += local;
    }
    return sum;
}

/* The two have the same code, and must not be folded into one. */
#define CATCHES(name, type)            \
    SEPARATE unsigned name(unsigned x) \
    {                                  \
        unsigned sum = x;              \
        try {                          \
            BRANCHY(x, sum);           \
            may_throw(x);              \
        } catch (type) {               \
            sum++;                     \
        }                              \
        return sum;                    \
    }
CATCHES(catches_int, int)
CATCHES(catches_long, long)
CATCHES(never_called, char)

SEPARATE unsigned has_specification(unsigned x) throw(int, long)
{
    unsigned sum = x;
    const guard outer{5};
    BRANCHY(x, sum);
    may_throw(x);
    return sum;
}

SEPARATE unsigned must_not_throw(unsigned x) noexcept
{
    unsigned sum = x;
    BRANCHY(x, sum);
    may_throw(x);
    return sum;
}

static jmp_buf after_terminate;

SEPARATE unsigned terminates(unsigned x)
{
    return setjmp(after_terminate) ? 99 : must_not_throw(x);
}

SEPARATE void *is_cancelled(void *argument)
{
    const unsigned x = *static_cast<unsigned *>(argument);
    unsigned sum = x;
    const guard outer{6};
    pthread_cancel(pthread_self());
    BRANCHY(x, sum);
    if (x & 8) {
        const guard inner{sum};
        pthread_testcancel();
    }
    pthread_testcancel();
    return nullptr;
}

static unsigned cancels(unsigned x)
{
    pthread_t thread;
    void *result = nullptr;
    pthread_create(&thread, nullptr, is_cancelled, &x);
    pthread_join(thread, &result);
    return result == PTHREAD_CANCELED;
}

SEPARATE unsigned counts_frames(unsigned x)
{
    void *frames[100];
    unsigned sum = x ? counts_frames(x - 1) : static_cast<unsigned>(backtrace(frames, 100));
    BRANCHY(x, sum);
    return sum;
}
}

static void report(const char *name, unsigned (*function)(unsigned))
{
    unsigned sum = 0;
    for (unsigned x = 0; x < INPUTS; x++) {
        try {
            sum = 31 * sum + function(x);
        } catch (int) {
            sum += 1;
        } catch (long) {
            sum += 2;
        } catch (...) {
            sum += 3;
        }
    }
    printf("%s %u %u\n", name, sum, trail);
}

#define REPORT(function) report(#function, function)

int main()
{
    std::set_terminate([] { longjmp(after_terminate, 1); });
    std::set_unexpected([] { throw 7L; });
    REPORT(in_both_objects);
    REPORT(uses_other_copy);
    REPORT(nested_handlers);
    REPORT(pushes_arguments);
    REPORT(catches_int);
    REPORT(catches_long);
    REPORT(has_specification);
    REPORT(cancels);
    REPORT(counts_frames);
    REPORT(terminates);
}
