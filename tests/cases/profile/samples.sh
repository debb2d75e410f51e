#!/bin/bash
# Other projects' profiles: LLVM's own test files, and llvm-profgen's output for Duktape.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/profiles.sh"
need_samples
need llvm-profdata-19 llvm-profdata-22

example=$samples/profiles/example
duktape=$samples/workloads/duktape
for profile in "$samples"/profiles/llvm/*.prof* "$example/names.proftext" "$duktape"/*.proftext; do
    for version in 19 22; do
        if [ $version = 22 ] || ! grep -q vtables "$profile"; then
            expect_llvm_summary $version "$profile"
            expect_llvm_round_trip $version "$profile"
        fi
    done
done

# The binary ones hold llvm-profgen's summary, which ours must equal.
for profile in "$duktape"/*.extbinary; do
    expect_llvm_summary 22 "$profile"
    hotcold convert -q "$profile" -o text 2>warnings
    expect_no_match 'thresholds change' warnings
    expect_same <(hotcold show --cutoffs text | tail -n +4) <(hotcold show --cutoffs "$profile" | tail -n +4)
done

for form in proftext llvm13.extbinary; do
    hotcold convert -q "$example/names.$form" -o got
    expect_same got "$example/names.proftext"
    hotcold convert -q "$example/md5.$form" -o got
    expect_same got "$example/md5.proftext"
    hotcold convert -q --md5 "$example/names.$form" -o got
    expect_same got "$example/md5.proftext"
done
