#!/bin/bash
# Each kind of counts moves what never ran to f.cold, DWARF changes no code, and a laid-out program can be profiled again.
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
# shellcheck source=../../helpers/blocks.sh
. "$root/tests/helpers/blocks.sh"
need valgrind objcopy

cat >app.c <<'END'
#include <stdio.h>
volatile int sink;
__attribute__((noinline)) void work(int turn, int odd)
{
    sink += turn;
    if (odd) {
        for (int i = 0; i < 50; i++)
            sink ^= i * turn;
        __asm__ volatile(".rept 40; inc %%ecx; .endr" ::: "ecx");
    }
    sink *= 3;
}
int main(int argc, char **argv)
{
    for (int i = 0; i < 100000; i++)
        work(i, argc > 1);
    return printf("%d\n", sink) < 0;
}
END
gcc -O1 -gdwarf-4 -c app.c
gcc app.o -o plain
hotcold link -q --instrument -- gcc app.o -o counting
hotcold record -q -o counted.prof -- ./counting >/dev/null
hotcold record -q --blocks --with=callgrind -o jumps.prof -- ./plain >/dev/null
hotcold record -q --with=callgrind -o lines.prof -- ./plain >/dev/null

# cold_size PROGRAM
cold_size() {
    echo $((16#0$(nm -S "$1" | awk '$4 == "work.cold" { print $2 }')))
}

for profile in counted jumps lines; do
    hotcold link -q --check --blocks -p $profile.prof -- gcc app.o -o $profile
    [ "$(cold_size $profile)" -gt 80 ] || fail "$profile.prof did not split work"
    expect_same <(./plain odd) <(./$profile odd)
    expect_match '^  blocks +reordered; .* split off' <(hotcold explain -q --blocks -p $profile.prof --function=work app.o)
    hotcold audit -q --check --min-match=99 -p $profile.prof $profile >/dev/null
done
hotcold link -q --blocks -p counted.prof -- gcc app.o -Wl,-S -o stripped
expect_same <(objdump -d counted | tail -n +4) <(objdump -d stripped | tail -n +4)

# The load changes, and the program that was shipped shows it.
hotcold record -q --with=callgrind -o shipped.prof -- ./counted odd >/dev/null
hotcold link -q --check --min-match=99 --blocks -p shipped.prof -- gcc app.o -o next
[ "$(cold_size next)" -lt 80 ] || fail "what ran in work.cold is still there"
