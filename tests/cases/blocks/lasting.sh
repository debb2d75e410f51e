#!/bin/bash
# Block counts outlast edits, flags, compilers, renaming and inlining; merge in any order; and have a text form.
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
# shellcheck source=../../helpers/lasting.sh
. "$root/tests/helpers/lasting.sh"
need llvm-profdata-19

gcc -O2 -c "$changing" -o old.o
count old.prof old.o
expect_split old.prof old.o step digest
expect_no_match 'carried|guessed|stale' stderr

for build in 'gcc -O2 -DEDITED' 'gcc -O2 -fno-omit-frame-pointer' 'gcc -O1' 'gcc -O3' 'clang-19 -O2'; do
    $build -c "$changing" -o new.o
    expect_split old.prof new.o step digest
    expect_match 'carried the counts over' stderr
done
expect_match '^  counts +carried over from code that has changed' <(hotcold explain -q -p old.prof --function=step new.o)

gcc -O2 -DDIGEST=summarise -c "$changing" -o renamed.o
expect_split old.prof renamed.o summarise
expect_match ' 0\.0% gone' stderr
expect_equal "$(class_of summarise old.prof renamed.o)" hot
expect_match 'digest, by its code' <(hotcold explain -q -p old.prof --function=summarise renamed.o)

gcc -O2 -DADDED -c "$changing" -o added.o
expect_split old.prof added.o step
expect_equal "$(class_of added old.prof added.o) $(class_of seldom old.prof added.o)" 'hot neutral'
hotcold audit -q --check -p old.prof app >/dev/null

# Both bulky blocks leave the one function, or each its own.
gcc -O2 -DINLINED -c "$changing" -o inlined.o
expect_split old.prof inlined.o step
(($(size_of app step) < $(size_of plain step) - 390)) || fail "the inlined callee's counts were not used"
expect_match ' 0\.0% gone' stderr
count inlined.prof inlined.o
expect_split inlined.prof old.o step digest

# A profile from the first release that had block counts.
gcc -c "$root/tests/data/blocks-v1/app.s" -o released.o
expect_split "$root/tests/data/blocks-v1/app.prof" released.o step digest
expect_no_match 'carried|stale' stderr
cp app from-binary
hotcold convert -q --to=text "$root/tests/data/blocks-v1/app.prof" -o released.txt
expect_split released.txt released.o
expect_same from-binary app

count new.prof new.o
hotcold convert -q old.prof new.prof -o two.prof
hotcold convert -q --to=text inlined.prof two.prof -o grouped.txt
hotcold convert -q new.prof inlined.prof old.prof -o all.prof
expect_same all.prof <(hotcold convert -q grouped.txt)
expect_split all.prof old.o step digest
expect_split all.prof added.o step digest

# Text loses nothing, LLVM reads it, and an edit changes few lines of it.
hotcold convert -q --to=text old.prof -o old.txt
expect_same old.prof <(hotcold convert -q old.txt)
expect_same old.prof <(sed 's/$/\r/' old.txt | hotcold convert -q -)
expect_match 'Function: \[?step' <(llvm-profdata-19 show --sample old.txt)
gcc -O2 -DEDITED -c "$changing" -o edited.o
hotcold link -q --instrument -- gcc edited.o -o counting
hotcold record -q --to=text -o edited.txt -- ./counting >/dev/null
changed=$(diff old.txt edited.txt | grep -c '^<' || true)
((changed > 0 && changed * 4 < $(wc -l <old.txt))) || fail "$changed lines changed: $(diff old.txt edited.txt)"

line=$(grep -n -m1 'hotcold: function step' old.txt | cut -d: -f1)
sed "$((line + 2))d" old.txt >lacking.txt
expect_error "lacking.txt:$line: some of this function's blocks are missing" hotcold show lacking.txt
sed "$((line + 1))s/ran=/ran=x/" old.txt >garbled.txt
expect_error "garbled.txt:$((line + 1)): 'ran=x[0-9]*' is not a count" hotcold show garbled.txt
expect_status 0 hotcold record --to=extbinary -o out.prof -- ./counting
expect_match 'warning: out.prof: extbinary cannot hold the block counts' stderr
