#!/bin/bash
# Merging: sums, weights, any order and grouping, saturation, and checksums.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/profiles.sh"
need llvm-profdata-19

seed=10
for shape in flat nested contexts; do
    for part in a b c; do
        random_profile $((seed += 1)) 60 $shape >$part
    done
    llvm_merge 19 --text a --weighted-input=3,b c -o llvm
    hotcold convert llvm -o wanted
    hotcold convert a --weighted-input=3,b c -o got
    expect_same got wanted
    hotcold convert b c b a b -o got
    expect_same got wanted

    # One of the three knows only GUIDs.
    hotcold convert -q --md5 b -o guids
    for form in --to=text --to=extbinary --compress --md5; do
        hotcold convert -q $form a guids c -o wanted
        hotcold convert -q $form c guids a -o got
        expect_same got wanted
        hotcold convert -q $form guids a | hotcold convert -q $form c - -o got
        expect_same got wanted
        hotcold convert -q $form c a | hotcold convert -q $form - guids -o got
        expect_same got wanted
    done
done

printf 'f:18446744073709551000:1\n 1: 18446744073709551000 g:9\n' >huge
for inputs in 'huge huge' --weighted-input=2,huge; do
    # shellcheck disable=SC2086
    expect_text 'f:18446744073709551615:2\n 1: 18446744073709551615 g:18\n' $inputs
    expect_match 'warning: .*saturate' stderr
done

# Two builds in which peek differs: in the same record, and in different ones.
cp "$profiles/probe-contexts.prof" old
sed 's/281479271677951/99/' old >new
printf '[other:1 @ peek]:5:1\n 1: 5\n !CFGChecksum: 99\n' >elsewhere
echo kept >merged
for second in new elsewhere; do
    expect_error "old \\+ $second: the records of peek have different pseudo-probe checksums.*--drop-checksums" \
        hotcold convert old $second -o merged
done
expect_equal "$(cat merged)" kept
hotcold convert -q --weighted-input=2,old | grep -v CFGChecksum >wanted
hotcold convert -q --drop-checksums old new -o got
expect_same got wanted

# One build may have two statics of one name.
cat old elsewhere >statics
expect_status 0 hotcold convert statics statics
expect_no_match . stderr

expect_status 0 hotcold convert old "$profiles/contexts.prof"
expect_match 'warning: .*count pseudo-probes and others lines' stderr
expect_status 0 hotcold convert --to=extbinary old "$profiles/probes.prof" -o mixture
expect_match 'warning: .*contexts and others nested inlinees' stderr
expect_match 'warning: .*cannot hold the checksums and attributes of inlinees' stderr

for weighted in old 0,old 1.5,old '2,'; do
    expect_error 'weighted-input takes a whole number' hotcold convert --weighted-input="$weighted"
done
expect_error 'no profile given' hotcold convert
expect_error 'compress is for --to=extbinary' hotcold convert --to=text --compress old
expect_error 'would overwrite the input' hotcold convert old -o old
hotcold convert a --weighted-input=2,b -o sum -MF sum.d
expect_equal "$(tr -d '\\\n' <sum.d | tr -s ' ' | cut -c1-8)" 'sum: a b'
