/* Every way that C leaves one block for another. It prints a sum for each function, over inputs that run all of it. */
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

#include "branchy.h"

static SEPARATE unsigned neighbour(unsigned x)
{
    unsigned sum = x;
    BRANCHY(x, sum);
    return sum;
}

static SEPARATE unsigned tail_jumps(unsigned x)
{
    unsigned sum = x;
    if (x % 7 == 0)
        return neighbour(x + 1);
    BRANCHY(x, sum);
    return x % 3 ? sum : neighbour(sum);
}

#define CASES(x, sum)                     \
    case 0:                               \
        (sum) += neighbour(x);            \
        break;                            \
    case 1:                               \
        (sum) ^= neighbour((x) + 3) << 1; \
        break;                            \
    case 2:                               \
        (sum) -= tail_jumps(x);           \
        break;                            \
    case 3:                               \
        (sum) *= neighbour((x) * 5) | 1;  \
        break;                            \
    case 5:                               \
        (sum) += tail_jumps((x) ^ 9) * 7; \
        break;

SEPARATE unsigned jump_table(unsigned x)
{
    unsigned sum = x;
    switch (x % 8) {
        CASES(x, sum)
    default:
        BRANCHY(x, sum);
    }
    switch (x / 8) {
        CASES(x, sum)
    default:
        break;
    }
    return sum;
}

/* The entry for 4 may point at the function's end. */
SEPARATE unsigned table_with_hole(unsigned x)
{
    unsigned sum = x;
    BRANCHY(x, sum);
    switch (x % 6 == 4 ? 5 : x % 6) {
        CASES(x, sum)
    default:
        __builtin_unreachable();
    }
    return sum;
}

static SEPARATE __attribute__((cold)) unsigned seldom(unsigned x)
{
    return x * 77;
}

/* gcc moves case 4 to table_into_cold.cold, which jumps back. */
SEPARATE unsigned table_into_cold(unsigned x)
{
    unsigned sum = x;
    switch (x % 7) {
        CASES(x, sum)
    case 4:
        sum = seldom(x);
        BRANCHY(x, sum);
        sum += seldom(sum);
        break;
    default:
        break;
    }
    BRANCHY(x, sum);
    return sum + 1;
}

#define INTERPRET(next)         \
    unsigned sum = x;           \
    unsigned code = x | 3 << 6; \
    goto *(next);               \
    add:                        \
    sum += 11;                  \
    code >>= 2;                 \
    goto *(next);               \
    multiply:                   \
    sum *= 13;                  \
    code >>= 2;                 \
    goto *(next);               \
    branch:                     \
    BRANCHY(x, sum);            \
    code >>= 2;                 \
    goto *(next);               \
    done:                       \
    return sum

SEPARATE unsigned computed_goto(unsigned x)
{
    static const void *const labels[] = {&&add, &&multiply, &&branch, &&done};
    INTERPRET(labels[code & 3]);
}

SEPARATE unsigned label_differences(unsigned x)
{
    static const int distances[] = {0, (int)(&&multiply - &&add), (int)(&&branch - &&add), (int)(&&done - &&add)};
    INTERPRET(&&add + distances[code & 3]);
}

static jmp_buf way_back;

static SEPARATE __attribute__((noreturn)) void never_returns(unsigned x)
{
    unsigned sum = x;
    BRANCHY(x, sum);
    longjmp(way_back, (int)(sum % 1000) + 1);
}

SEPARATE unsigned sets_jump(unsigned x)
{
    if (setjmp(way_back)) {
        unsigned sum = 5;
        BRANCHY(x, sum);
        return sum;
    }
    if (x % 3)
        never_returns(x);
    return neighbour(x);
}

__thread unsigned exported_local = 3;
static __thread unsigned own_locals[2] = {5, 7};

SEPARATE unsigned thread_locals(unsigned x)
{
    unsigned sum = x;
    if (x % 3)
        sum += exported_local++;
    BRANCHY(x, sum);
    if (x % 5)
        sum += own_locals[0]++ + own_locals[1]--;
    return sum;
}

SEPARATE __attribute__((aligned(128))) unsigned aligned_entry(unsigned x)
{
    static unsigned (*volatile const self)(unsigned) = aligned_entry;
    unsigned sum = (unsigned)((uintptr_t)self % 128);
    BRANCHY(x, sum);
    return sum;
}

static SEPARATE unsigned compares_pointers(unsigned x)
{
    static unsigned (*volatile const pointers[])(unsigned) = {neighbour, tail_jumps, compares_pointers};
    unsigned sum = x;
    BRANCHY(x, sum);
    return sum + (pointers[x % 3] == neighbour) + 2 * (pointers[x % 3] == compares_pointers);
}

/* The processor traps after each instruction, and the handler must unwind from there to where stepping began. */
static uintptr_t outermost;
static volatile unsigned steps, lost_steps;

static _Unwind_Reason_Code find_outermost(struct _Unwind_Context *context, void *is_found)
{
    *(int *)is_found |= _Unwind_GetIP(context) == outermost;
    return _URC_NO_REASON;
}

static SEPARATE void on_step(int number)
{
    int is_found = 0;
    (void)number;
    _Unwind_Backtrace(find_outermost, &is_found);
    steps++;
    lost_steps += !is_found;
}

/* With gcc, its frame is found by DWARF expressions. They are wrong in its epilogue, so it is not stepped through. */
SEPARATE unsigned realigns_stack(unsigned x)
{
    volatile __attribute__((aligned(64))) unsigned aligned = x;
    volatile unsigned *variable = __builtin_alloca((x + 1) * sizeof *variable);
    unsigned sum = neighbour(x);
    variable[x] = sum;
    BRANCHY(x, sum);
    outermost = (uintptr_t)__builtin_return_address(0);
    on_step(0);
    return sum + variable[x] + aligned + (unsigned)((uintptr_t)&aligned % 64);
}

static SEPARATE unsigned step_through(unsigned (*function)(unsigned), unsigned x)
{
    /* The frame pointer that this asks for keeps the rows true while the flags are on the stack. */
    outermost = (uintptr_t)((void **)__builtin_frame_address(0))[1];
#ifdef __x86_64__
    __asm__ volatile("pushf; orl $0x100, (%%rsp); popf" ::: "memory", "cc");
    const unsigned sum = function(x);
    __asm__ volatile("pushf; andl $~0x100, (%%rsp); popf" ::: "memory", "cc");
#else
    /* Elsewhere only a debugger can step. */
    const unsigned sum = function(x);
    steps += 1000;
#endif
    return sum;
}

static void report(const char *name, unsigned (*function)(unsigned), int is_stepped)
{
    unsigned sum = 0;
    for (unsigned x = 0; x < INPUTS; x++)
        sum = 31 * sum + (is_stepped && x % 5 == 1 ? step_through(function, x) : function(x));
    printf("%s %u\n", name, sum);
}

#define REPORT(function, is_stepped) report(#function, function, is_stepped)

int main(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = on_step}, NULL);
    REPORT(tail_jumps, 1);
    REPORT(jump_table, 1);
    REPORT(table_with_hole, 1);
    REPORT(table_into_cold, 1);
    REPORT(computed_goto, 1);
    REPORT(label_differences, 1);
    REPORT(aligned_entry, 1);
    REPORT(compares_pointers, 1);
    REPORT(realigns_stack, 0);
    /* These go through the PLT, which not every linker describes. */
    REPORT(sets_jump, 0);
    REPORT(thread_locals, 0);
    printf("steps that could not be unwound: %u\n", lost_steps);
    return steps < 1000;
}
