/* Inline assembly lists a load that may fault in SECTION, and a signal handler looks the address up. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include "../branchy.h"

#ifndef SECTION
#define SECTION ".rodata"
#endif

extern const struct {
    greg_t load;
    greg_t length;
} fixup;

SEPARATE int subject(int kind, const int *p)
{
    int value = -1;
    __asm__ volatile("1: mov (%1), %0; test %0, %0; jz 2f; add $2, %0\n2:\n"
                     ".pushsection " SECTION "\n.balign 8\nfixup: .quad 1b, 2b - 1b\n.popsection"
                     : "+r"(value)
                     : "r"(p)
                     : "cc", "memory");
    switch (kind) {
    case 0:
        return value + 1;
    case 1:
        return value * kind * 7;
    case 2:
        return value ^ 9;
    case 3:
        return puts("three");
    case 4:
        return value / 3;
    default:
        return value;
    }
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
    greg_t *pc = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    if (signal != info->si_signo || *pc != fixup.load)
        abort();
    *pc += fixup.length;
}

int main(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    for (int i = 0; i < 6; i++)
        printf("%d %d\n", subject(i, &i), subject(i, NULL));
}
