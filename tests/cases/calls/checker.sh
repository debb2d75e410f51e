#!/bin/bash
# The checker finds each kind of mistake in a guard or a copy, and the program is then right.
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
# shellcheck source=../../helpers/blocks.sh
. "$root/tests/helpers/blocks.sh"
# shellcheck source=../../helpers/calls.sh
. "$root/tests/helpers/calls.sh"

gcc -O2 -c "$call_sources"/{main,leaves}.c
same_calls gcc main.o leaves.o
expect_faults_caught gcc main.o leaves.o

# A guard needs %r11 where addresses are not small, so it cannot come before a call through that.
cat >scratch.c <<'END'
#include <stdio.h>
static int one(int x) { return x + 1; }
static int two(int x) { return x + 2; }
int (*volatile pointers[])(int) = {one, two};
__attribute__((noipa)) int through(int x)
{
    register int (*pointer)(int) __asm__("r11") = pointers[x % 9 == 0];
    __asm__("" : "+r"(pointer));
    return pointer(x) * 3;
}
int main(void) { int sum = 0; for (int i = 0; i < 999; i++) sum += through(i); printf("%d\n", sum); }
END
gcc -O2 -c scratch.c
expect_match 'call +.%r11' <(objdump -d scratch.o)
same_calls gcc scratch.o
expect_match 'made 0 indirect' stderr
saved_from scratch 'a guard would change' gcc scratch.o
same_calls gcc -no-pie scratch.o
expect_match 'made 1 indirect' stderr
