/* Writes a jump over each small function in turn, as mocking libraries do, and tags the addresses of aligned ones. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "../branchy.h"

#define ALIGNED SEPARATE __attribute__((aligned(16)))

extern int (*const handlers[4])(int);

#ifndef TAKER
ALIGNED int tiny_a(int x)
{
    return x;
}

SEPARATE int plain_a(int x)
{
    return 2 * x + 1;
}

ALIGNED int tiny_b(int x)
{
    return -x;
}

SEPARATE int plain_b(int x)
{
    return x & 4 ? 3 * x : x + 77;
}

ALIGNED int tiny_c(int x)
{
    return x + 1;
}

ALIGNED int large_a(int x)
{
    unsigned sum = 1;
    BRANCHY((unsigned)x, sum);
    return (int)sum;
}

SEPARATE static int fake(int x)
{
    return x + 1000;
}

static void patch(unsigned char *entry)
{
    const uintptr_t target = (uintptr_t)fake;
    mprotect(entry - (uintptr_t)entry % 4096, 8192, PROT_READ | PROT_WRITE | PROT_EXEC);
    unsigned char jump[12] = {0x48, 0xb8, [10] = 0xff, 0xe0}; /* movabs $target, %rax; jmp *%rax */
    memcpy(jump + 2, &target, sizeof target);
    memcpy(entry, jump, sizeof jump);
}

int main(void)
{
    for (int round = 0; round <= 4; round++) {
        int sum = 0;
        for (int i = 0; i < 999; i++)
            sum += tiny_a(i) + plain_a(i) + tiny_b(i) + plain_b(i) + large_a(i) % 7 + tiny_c(i);
        printf("%d %d\n", sum, (int)((uintptr_t)handlers[round % 4] % 16));
        patch((unsigned char *)handlers[round % 4]);
    }
}
#else
#define JOIN(a, b) a##b
#define NAMED(prefix, name) JOIN(prefix, name)
int NAMED(TAKER, tiny_a)(int), NAMED(TAKER, tiny_b)(int), NAMED(TAKER, tiny_c)(int), NAMED(TAKER, large_a)(int);
int (*const handlers[4])(int) = {NAMED(TAKER, tiny_a), NAMED(TAKER, tiny_b), NAMED(TAKER, large_a),
                                 NAMED(TAKER, tiny_c)};
#endif
