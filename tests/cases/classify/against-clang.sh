#!/bin/bash
# The table of attribute by profile, against where clang itself puts each function.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need clang-19 llvm-profdata-19

attributes=(none hot cold)
declare -A counts=([busy]=1000000 [warm]=1000 [rare]=1 [zero]=0 [absent]='')
for attribute in "${attributes[@]}"; do
    for heat in "${!counts[@]}"; do
        echo "__attribute__((noinline, ${attribute/none/used})) int ${attribute}_$heat(int x)"
        echo "{ return x * 3; }"
    done
done >table.c
for attribute in "${attributes[@]}"; do
    for heat in busy warm rare zero; do
        profile "${attribute}_$heat:${counts[$heat]}"
    done
done >flat.prof
# Enough small counts that the cold threshold falls between 1 and 1000.
profile filler:10 >>flat.prof
sed -E 's/^([a-z_]+):/[\1]:/' flat.prof >cs.prof
printf '%s\n' none_absent hot_absent cold_absent none_zero none_warm >symbols
llvm-profdata-19 merge --sample --extbinary --prof-sym-list=symbols flat.prof -o listed.prof
llvm-profdata-19 merge --sample --extbinary --use-md5 cs.prof -o md5.prof

compile=(clang-19 -O2 -g -ffunction-sections -c table.c)
"${compile[@]}" -o plain.o
for name in flat cs listed md5; do
    for accurate in '' --accurate; do
        "${compile[@]}" -fprofile-sample-use=$name.prof ${accurate:+-fprofile-sample-accurate} -o by-clang.o
        objdump -t by-clang.o | awk '/ F / {
            print $NF, $4 ~ /^\.text\.hot\./ ? "hot" : $4 ~ /^\.text\.unlikely\./ ? "cold" : "neutral" }' | sort >wanted
        hotcold classify -q -p $name.prof $accurate --format=tsv plain.o | awk 'NR > 1 { print $5, $1 }' | sort >found
        expect_equal "$(wc -l <wanted)" 15
        diff wanted found || fail "hotcold and clang disagree on $name.prof $accurate"
        expect_match '^none_rare cold$' found
        expect_match '^cold_busy hot$' found
    done
done
