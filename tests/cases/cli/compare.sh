#!/bin/bash
# What compare runs, and what it reports. How sharp its verdicts are is measured in bench/compare.
. "$(dirname "$0")/../../helpers/harness.sh"
need gcc jq

cat >work.c <<'END'
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    char path[4096] = "";
    if (readlink("/proc/self/exe", path, 4000) < 0)
        return 4;
    strcpy(strrchr(path, '/'), "/../share/data");
    FILE *log = fopen("log", "a");
    fprintf(log, "%d %s %c\n", MEGABYTES, argc > 1 ? argv[1] : "-", getchar());
    volatile char *memory = malloc(MEGABYTES << 20);
    for (size_t i = 0; i < MEGABYTES << 20; i += 4096)
        memory[i] = 1;
    printf("%s %s\n", argv[0], argc > 2 && MEGABYTES > 1 ? argv[2] : "");
    return access(path, R_OK) ? fputs("no data\n", stderr), 3 : 0;
}
END
mkdir -p tree/{bin,share} tmp
export TMPDIR=$PWD/tmp
touch tree/share/data
gcc -DMEGABYTES=1 work.c -o tree/bin/small
gcc -DMEGABYTES=64 work.c -o tree/bin/large
printf x >input

expect_status 0 hotcold compare --runs=6 --format=json tree/bin/large tree/bin/small -- @word <input
expect_no_match . stderr
expect_equal "$(sort log | uniq -c | xargs)" '7 1 @word x 7 64 @word x'
expect_equal "$(tail -n 12 log | cut -d' ' -f1 | paste - - | sort | uniq -c | xargs)" '3 1 64 3 64 1'
expect_equal "$(jq -c '[.version, .rounds, .peak_memory.before > 64e6, .peak_memory.after < 24e6, .peak_memory.high < 0.4,
    ([.cpu_time, .wall_time, .peak_memory, .page_faults] | all(.low <= .ratio and .ratio <= .high))]' stdout)" '[1,6,true,true,true,true]'
expect_empty "$(ls -A tmp)"
[ -e tree/share/data ] || fail 'the files around the program are gone'

expect_status 0 hotcold compare --runs=2 tree/bin/small tree/bin/large -- env '{}' first different
expect_match 'warning: .* print different output' stderr
expect_match '^(tree/bin/large is (slow|fast)er than tree/bin/small|No difference was found)' stdout
expect_match '^peak memory .* MiB .* to ' stdout

if [ "$(stat -fc %T tmp)" != tmpfs ]; then
    expect_status 0 hotcold compare --runs=2 --cold --format=json tree/bin/small tree/bin/small
    expect_equal "$(jq -c '[.basis, .bytes_read.before > 4096]' stdout)" '["wall_time",true]'
fi

rm tree/share/data
expect_error 'tree/bin/[a-z]*: a run failed with status 3.*no data' hotcold compare tree/bin/small tree/bin/large
expect_error 'missing: cannot open' hotcold compare tree/bin/small missing
expect_error 'give two programs' hotcold compare tree/bin/small
expect_error 'runs takes a number from 2' hotcold compare --runs=1 a b
