#!/bin/bash
# Sources on the link line are compiled once, and then ordered like any object.
# shellcheck source=../../helpers/harness.sh
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"

need clang-19
small_objects gcc -ffunction-sections
for linker in "${linkers[@]}"; do
    wrapped -p small.prof -- gcc -O2 -pipe -fuse-ld="$linker" main.c one.o two.c -o out
    expect_small_layout "$linker" out
done
wrapped -p small.prof -- clang-19 -O2 -Werror -I. -DUNUSED -fuse-ld=mold main.c one.c two.c -o out
expect_small_layout mold out
wrapped -p small.prof -- gcc -O2 -flto main.c one.c two.c -o out
expect_small_layout bfd out
wrapped -p small.prof -- gcc -O2 -fuse-ld=gold main.o two.o -x c - -o out <one.c
expect_small_layout gold out
echo 'main.c one.c two.c -O2 -I. -MD -g' >sources.rsp
wrapped -p small.prof -- gcc @sources.rsp -o first
expect_match 'two\.c' first.d
wrapped -p small.prof -- gcc @sources.rsp -o second
expect_same first second

mkdir headers
: >headers/found.h
wrapped -p small.prof -- env A=b CPATH=headers gcc -O2 -include found.h main.c one.c two.c -o out
wrapped -p small.prof -- clang-19 -O2 -Werror -mllvm -inline-threshold=9 -Wa,--noexecstack main.c one.c two.c -o out

echo '#warning said once' >>one.c
expect_status 0 hotcold link -p small.prof -- gcc main.c one.c two.c
expect_equal "$(grep -c 'warning: #warning said once' stderr)" 1
./a.out
echo 'syntax error' >>two.c
expect_status 1 hotcold link -p small.prof -- gcc main.c one.c two.c -o broken
expect_match 'two\.c:[0-9]+:.*error' stderr
[ ! -e broken ] || fail "a program came of a broken source"
expect_no_temporaries
