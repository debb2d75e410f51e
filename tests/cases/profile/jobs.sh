#!/bin/bash
# A text profile that is large enough to be read in parts gives the same results whatever -j is.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/profiles.sh"

# Each copy has its own callers, but all share the contexts of one frame.
random_profile 5 2000 contexts >seed.prof
for copy in {1..30}; do
    sed -E "s/^\\[(.* @ )/[caller$copy:1 @ \\1/; /^\\[f1\\]/a\\ !CFGChecksum: 7" seed.prof
done >large.prof
[ "$(wc -c <large.prof)" -gt $((4 << 20)) ] || fail "too small for four parts"

for jobs in 1 2 8; do
    hotcold convert -j$jobs --weighted-input=3,large.prof -o text.$jobs
    hotcold show -j$jobs --cutoffs large.prof -o shown.$jobs
    expect_same text.$jobs text.1
    expect_same shown.$jobs shown.1
done
hotcold convert --compress large.prof -o binary
hotcold convert -j1 --weighted-input=3,binary -o got
expect_same got text.1

# Only the first error is reported, with its line in the whole file.
lines=$(wc -l <large.prof)
sed "$((lines * 2 / 3))s/.*/ oops/; $((lines - 5))s/.*/ again/" large.prof >bad.prof
for jobs in 1 8; do
    expect_error "bad.prof:$((lines * 2 / 3)): .*oops" hotcold show -j$jobs bad.prof
    expect_no_match again stderr
done

printf '[g]:1:1\n !CFGChecksum: 1\n[g]:1:1\n !CFGChecksum: 2\n' | cat large.prof - >conflict.prof
expect_error 'records of g have different pseudo-probe checksums' hotcold convert -j8 conflict.prof
