#!/bin/bash
# Summaries and thresholds are LLVM's, on our profiles and on random ones.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/profiles.sh"
need llvm-profdata-19 llvm-profdata-22

for profile in "$profiles"/*.prof; do
    expect_llvm_summary 22 "$profile"
done
for shape in flat nested contexts; do
    for seed in 1 2 3; do
        random_profile $seed $((seed ** 5)) $shape >$shape-$seed.prof
        expect_llvm_summary 19 $shape-$seed.prof
    done
    hotcold convert --to=extbinary $shape-3.prof -o $shape.binary
    expect_llvm_summary 22 $shape.binary
done

# Counts that are in the function's own record as well are counted once.
printf 'f:90:1\n 1: 10\n 2: g:80\n  1: 80\n  !Attributes: 4\ng:85:1\n 1: 85\n' >copied.prof
expect_llvm_summary 19 copied.prof
expect_match '^2 2 95$' our.summary

# A binary profile's stored summary stands, as it does for clang, until the profile is merged with another.
printf 'f:100:1\n 1: 100\n' | hotcold convert --to=extbinary - -o stored
patch_byte stored $((18 + 7 * 32 + 6 + 4 + 10 * 5 + 3)) 50
expect_llvm_summary 19 stored
expect_match '^50 100$' our.summary
hotcold convert --compress stored -o kept
expect_llvm_summary 19 kept
expect_match '^50 100$' our.summary
expect_status 0 hotcold convert stored
expect_match 'thresholds change from 50 and 100 to 100 and 100' stderr
hotcold convert --compress stored stored -o merged
expect_llvm_summary 19 merged
expect_match '^200 200$' our.summary
