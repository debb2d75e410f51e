#!/bin/bash
# LTO, and sources on the link line, are compiled once.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/optimise.sh"
need clang-19 ld.lld strace

# runs PATTERN COMMAND...: how many of the programs that it starts match. The leak checker cannot run under strace.
runs() {
    ASAN_OPTIONS=detect_leaks=0 strace -f -qq -e trace=execve -e status=successful -s 200 -o ../trace.log "${@:2}" >stdout 2>stderr ||
        fail "$(cat stderr)"
    grep -cE "$1" ../trace.log
}

gcc gen.c -o gen && ./gen >table.c && gcc -shared -fPIC plugin.c -o plugin.so
expect_equal "$(runs '/cc1"' hotcold optimise --train='./app ./plugin.so' -- gcc -O2 app.c work.c table.c -o app)" 3
expect_laid_out app

gcc -O2 -g -flto -c app.c work.c table.c
once=$(runs '/lto1"' gcc -O2 -g -flto app.o work.o table.o -o app)
expect_equal "$(runs '/lto1"' hotcold optimise --train='./app ./plugin.so' -- gcc -O2 -g -flto app.o work.o table.o -o app)" "$once"
expect_no_match warning stderr
expect_laid_out app
expect_equal "$(./app ./plugin.so)" "$app_result"

for kind in full thin; do
    clang-19 -O2 -flto=$kind -c app.c work.c table.c
    expect_equal "$(runs 'execve."[^"]*ld.lld.* "app.o"' hotcold optimise --train='./app ./plugin.so' -- \
        clang-19 -O2 -flto=$kind -fuse-ld=lld app.o work.o table.o -o app)" 1
    expect_laid_out app
    expect_equal "$(./app ./plugin.so)" "$app_result"
done
