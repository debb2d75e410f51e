#!/bin/bash
# Where the hot code outgrows the L1 cache, busy functions start a cache line and lose the blocks that hardly ran.
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
# shellcheck source=../../helpers/blocks.sh
. "$root/tests/helpers/blocks.sh"

cat >app.c <<'END'
#include <stdio.h>
#include <stdlib.h>
#define RUN(count, what) __asm__ volatile(".rept %c0; " what " %%ecx; .endr" ::"i"(count) : "ecx")
volatile int sink;
__attribute__((noinline)) void work(int turn)
{
    RUN(101, "inc");
    if (turn == 0) {
        RUN(50, "not");
        sink += 7;
    }
    if (turn % 1024 == 1) {
        RUN(50, "neg");
        sink += 5;
    }
    sink ^= turn;
}
__attribute__((noinline, hot)) void bulk(void)
{
    RUN(BULK, "dec");
}
int main(int argc, char **argv)
{
    bulk();
    for (int i = 0, turns = argc > 1 ? atoi(argv[1]) : 0; i < turns; i++)
        work(i);
    return printf("%d\n", sink) < 0;
}
END

# prepare BULK: half the bytes of the other hot function.
prepare() {
    gcc -O1 -freorder-functions -DBULK="$1" -c app.c
    gcc app.o -o plain
    hotcold link -q --instrument -- gcc app.o -o counting
    hotcold record -q -o app.prof -- ./counting 1000000 >/dev/null
    hotcold record -q -o start.prof -- ./counting 1 >/dev/null
}

# kept_in_work OPTION...: which of its three runs of instructions stay in its hot part.
kept_in_work() {
    hotcold link -q --check --blocks -p app.prof "$@" -- gcc app.o -o app
    expect_same <(./plain 5000) <(./app 5000)
    objdump -d --disassemble=work app | grep -owE 'inc|neg|not' | sort -u | xargs
}

prepare 100
expect_equal "$(kept_in_work)" 'inc neg not'

prepare 40001
expect_equal "$(kept_in_work)" 'inc neg'
expect_equal $((16#$(nm app | awk '$3 == "work" { print $1 }') % 64)) 0
expect_equal "$(kept_in_work --startup=start.prof)" 'inc neg not'
printf 'main\nwork\n' >start.list
expect_equal "$(kept_in_work --startup=start.list)" 'inc neg not'
