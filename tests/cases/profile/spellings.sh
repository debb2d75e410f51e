#!/bin/bash
# A property, on seeded random profiles: every spelling of a profile gives the same layout.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/profiles.sh"
need gcc llvm-profdata-19 iconv

for i in {0..39}; do
    callee=f$(((i * 7 + 3) % 40))
    echo "void $callee(void); void f$i(void) { static volatile int n; if (n > $i) $callee(); }"
    printf 's/\\bf%d\\b/%s/g\n' "$i" "$(guid "f$i")" >>hex.sed
    printf 's/\\bf%d\\b/0X%016X/g\n' "$i" "$(guid "f$i")" >>upper.sed
    printf 's/\\bf%d\\b/%u/g\n' "$i" "$(guid "f$i")" >>decimal.sed
done >code.c
gcc -O1 -fno-inline -ffunction-sections -c code.c

# layout OPTION...
layout() {
    hotcold order -q "$@" code.o
    hotcold script -q "$@" code.o
    hotcold rename -q --ranked "$@" code.o -o renamed.o
    cksum <renamed.o
}

expect_same_layout() {
    layout "$@" >got
    cmp -s got wanted || fail "seed $seed, $shape: another layout from $*"
}

seed=0
for shape in flat nested contexts; do
    seed=$((seed + 1))
    random_profile $seed 90 $shape >names
    layout -p names >wanted
    [ "$(grep -c '^f[0-9]*$' wanted)" -gt 10 ] || fail "the layout orders too little to test"

    sed -f hex.sed names >hex
    sed -f decimal.sed names >decimal
    sed -f upper.sed names >upper
    paste -d'\n' names hex decimal upper | awk 'NR % 4 == int((NR - 1) / 4) * 3 % 4' >mixed
    awk '/^[^ ]/ { n++ } { text[n] = text[n] $0 "\n" } END { while (n) printf "%s", text[n--] }' names >reversed
    sed -E ':more; s/^(\t*) /\1\t/; t more; s/$/ \r/; 3i# note\r\n\r' names | head -c -1 >windows
    { printf '\xef\xbb\xbf' && cat names; } >marked
    iconv -f UTF-8 -t UTF-16 windows >utf16
    gzip <mixed >gzipped
    llvm_merge 19 --extbinary names -o extbinary
    llvm_merge 19 --extbinary --use-md5 --compress-all-sections names -o md5
    hotcold convert -q --compress mixed -o ours
    for spelling in hex decimal upper mixed reversed windows marked utf16 gzipped extbinary md5 ours; do
        expect_same_layout -p $spelling
    done

    awk '/^[^ ]/ { part = ++n % 2 } { print >("part" part) }' mixed
    expect_same_layout -p part1 -p part0
done
