#!/bin/bash
# Every binary form that llvm-profdata writes reads as the text that it was made from.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/profiles.sh"
need llvm-profdata-14 llvm-profdata-19 llvm-profdata-22

# expect_form NAME FLAGS VERSION OPTION...: FLAGS is what `show` must say of that profile in that form.
expect_form() {
    local md5=()
    [[ $2 != *MD5* ]] || md5=(--md5)
    llvm_merge "${@:3}" "$profiles/$1.prof" -o binary
    hotcold convert -q "${md5[@]}" "$profiles/$1.prof" -o wanted
    hotcold convert -q binary -o got 2>warnings
    expect_same got wanted
    hotcold show binary >shown
    expect_equal "$(sed -nE 's/^ *(format|flags): *//p' shown | paste -sd:)" "$2"
}

for profile in "$profiles"/*.prof; do
    hotcold convert "$profile" -o got
    expect_same got "$profile"
done

for version in 14 19 22; do
    expect_form flat extbinary:flat $version --extbinary
    expect_form nested 'raw binary:nested' $version --binary
    expect_form nested 'extbinary:nested, MD5 names' $version --extbinary --use-md5
    expect_form contexts extbinary:context-sensitive $version --extbinary --compress-all-sections
    expect_form contexts 'extbinary:context-sensitive, MD5 names' $version --extbinary --use-md5 --compress-all-sections
done
expect_form nested 'compact binary:nested, MD5 names' 14 --compbinary
for version in 19 22; do
    expect_form probes 'extbinary:nested, preinlined, pseudo-probes' $version --extbinary
    expect_form probe-contexts 'extbinary:context-sensitive, preinlined, pseudo-probes' $version --extbinary
done
expect_form vtables 'extbinary:nested, vtables' 22 --extbinary --extbinary-write-vtable-type-prof

# What text cannot hold is named, and extbinary keeps it.
printf 'parse\nnever_ran\n' >symbols
expect_form flat 'extbinary:flat, partial, flow-sensitive discriminators, symbol list' 19 --extbinary \
    --gen-partial-profile --profile-isfs --prof-sym-list=symbols
expect_match 'text cannot hold the symbol list' warnings
expect_match 'text cannot hold the partial flag' warnings
expect_match 'text cannot hold the flag for flow-sensitive' warnings
expect_status 0 hotcold convert --to=extbinary binary -o kept
expect_no_match . stderr
llvm-profdata-19 show --sample --show-sec-info-only kept >sections
expect_match 'Flags: \{partial,fs-discriminator\}' sections
llvm-profdata-19 show --sample --show-prof-sym-list kept >listed
expect_match '^never_ran$' listed

# A split layout has two sections of records.
llvm_merge 22 --extbinary --split-layout "$profiles/nested.prof" -o binary
hotcold convert binary -o got
expect_equal "$(grep -c '^ !Flat$' got)" 2
expect_same <(grep -v Flat got) "$profiles/nested.prof"
hotcold convert --to=extbinary got -o ours
expect_equal "$(llvm-profdata-22 show --sample --show-sec-info-only ours | grep -c 'Flags: {flat}')" 2
llvm_merge 22 --text ours -o - | hotcold convert - -o again
expect_same again "$profiles/nested.prof"

# LLVM 13 kept whole contexts in the name table, and had no context table.
printf '<main:3.1 @ f>:9:2\n 1: 9 g:4\n' >plain
llvm_merge 19 --extbinary plain -o old
patch_byte old "$(grep -abo '<main' old | cut -d: -f1)" 91
patch_byte old $(($(grep -abo 'f>' old | cut -d: -f1) + 1)) 93
patch_byte old "$(section_field 0 flags)" 2
patch_byte old "$(section_field 2 size)" 0
expect_text '[main:3.1 @ f]:9:2\n 1: 9 g:4\n' old

# Any form may be gzipped, or come on standard input.
gzip <binary | hotcold convert - -o again
expect_same again got
