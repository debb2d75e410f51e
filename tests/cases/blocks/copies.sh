#!/bin/bash
# Of a function's COMDAT copies, the one that the linker keeps is rewritten, whichever member that comes from.
# shellcheck disable=SC2154 # layout.sh sets linkers
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/layout.sh
. "$root/tests/helpers/layout.sh"
need g++

cat >shared.h <<'END'
#include <cstdio>
inline __attribute__((noinline)) int shared(int x)
{
    if (x < 0)
        return printf("%d %d %d\n", x, x * x, x / 7) + printf("%d\n", x % 11);
    return x + 1;
}
END
mkdir one two
# The copies differ, so counts fit only the one that ran.
for member in one/unused:-O2 one/twin:-O0 two/twin:-O1 two/needed:-Os; do
    path=${member%:*}
    echo "int ${path/\//_}(int x) { return shared(x) + 1; }" |
        g++ "${member#*:}" -ffunction-sections -include shared.h -xc++ -c - -o "$path.o"
done
ar qc plain.a one/unused.o one/twin.o two/twin.o two/needed.o
ar qcT thin.a one/unused.o one/twin.o two/twin.o two/needed.o

for calls in 'two_needed one_twin' 'two_twin two_needed' 'two_twin one_twin'; do
    read -r first second <<<"$calls"
    echo "int $first(int), $second(int);
        int main() { int sum = 0; for (int i = 0; i < 1000; i++) sum += $first(i), sum -= $second(i); return sum; }" |
        g++ -O1 -xc++ -c - -o main.o
    for archive in plain.a thin.a; do
        for linker in "${linkers[@]}"; do
            link=(g++ -fuse-ld="$linker" main.o "$archive")
            hotcold link -q --instrument -- "${link[@]}" -o counting
            hotcold record -q -o counted.prof -- ./counting
            expect_status 0 hotcold link --check --blocks -p counted.prof -- "${link[@]}" -o fast
            expect_no_match 'stale|warning' stderr
            expect_equal "$(nm fast | grep -c '_Z6sharedi\.cold$')" 1
            ./fast
        done
    done
done

# lld says which members it loads, and the others are left alone.
expect_status 0 hotcold link --instrument -- g++ -fuse-ld=lld main.o plain.a -o counting
expect_match 'instrumented 4 functions' stderr
expect_status 0 hotcold link --instrument -- g++ -fuse-ld=bfd main.o plain.a -o counting
expect_match 'instrumented 6 functions' stderr
