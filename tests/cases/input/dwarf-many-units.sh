#!/bin/bash
# Many units on many threads: every source line agrees with llvm-symbolizer, and no threads race.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
. "$root/tests/helpers/audit.sh"
need gcc clang-19 llvm-symbolizer-19 jq

# Each unit lists many files, since threads must not meet while libdwarf joins their paths.
mkdir -p some/deep/folder
for i in {1..60}; do
    printf '%*s' "$i" '' | tr ' ' '\n' >"some/deep/folder/part$i.h"
    echo "static int part$i(int x) { return x + $i; } int (*NAME(use$i))(int) = part$i;" >>"some/deep/folder/part$i.h"
    echo "#include \"some/deep/folder/part$i.h\"" >>unit.c
done
for unit in {1..12}; do
    gcc -g -gdwarf-$((4 + unit % 2)) -ffunction-sections "-DNAME(x)=x##_$unit" -c unit.c -o "unit$unit.o"
done
lisp_objects clang-g clang-19 -O2 -g -ffunction-sections
gcc ./*.o -o program

audit -j1 -p "$lisp/lisp.prof" program
mv stdout wanted
awk -F'\t' '$1 == "function" { print $9 }' wanted | llvm-symbolizer-19 --obj=program --output-style=JSON |
    jq -r '.Symbol[-1] | select(.StartLine > 0) | "\(.StartFileName):\(.StartLine)"' >theirs
[ "$(wc -l <theirs)" -gt 750 ] || fail "llvm-symbolizer found too little"
awk -F'\t' '$1 == "function" && $14 { print $14 ":" $15 }' wanted | expect_same - <(sed 's,/\./,/,g' theirs)

audit -j4 -p "$lisp/lisp.prof" program
expect_same stdout wanted

# A race inside libdwarf seldom shows, and only helgrind can see into a library that was built without a sanitizer.
if ! grep -aq __sanitizer "$build_dir/hotcold"; then
    need valgrind
    strip -g "$build_dir/hotcold" -o hotcold
    expect_status 0 valgrind --tool=helgrind --fair-sched=yes ./hotcold audit -j4 --format=tsv -p "$lisp/lisp.prof" program
    expect_no_match 'libdwarf' stderr
fi
