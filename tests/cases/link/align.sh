#!/bin/bash
# With --align, marks at aligned addresses enclose the hot code and nothing else, on every linker.
# shellcheck source=../../helpers/harness.sh
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"

# expect_marked BINARY ALIGNMENT
expect_marked() {
    local start end name address
    start=$(address_of "$1" __hot_start) end=$(address_of "$1" __hot_end)
    expect_equal "$((start % $2)) $((end - start))" "0 $2"
    for name in hot_{a,b,c} warm_{a,b} idle_{a,b,c} rare main; do
        address=$(address_of "$1" "$name")
        expect_equal "$name $((start <= address && address < end))" "$name $([[ $name == hot* ]] && echo 1 || echo 0)"
    done
}

small_objects gcc -ffunction-sections -fcf-protection=full -fPIC
for linker in "${linkers[@]}"; do
    cc=(gcc -fuse-ld="$linker" main.o one.o two.o "-Wl,--gc-sections,--fatal-warnings")
    wrapped -p small.prof --align=2M -- "${cc[@]}" -o huge
    ./huge
    expect_marked huge $((2 << 20))
    expect_match 'LOAD.*R E 0x200000$' <(readelf -lW huge)
    expect_match 'GNU_STACK.* RW ' <(readelf -lW huge)

    # The marks must not push a full budget over.
    wrapped -p small.prof --align=64 --budget=64 -- "${cc[@]}" -o tight
    expect_equal $(($(address_of tight __hot_end) - $(address_of tight __hot_start))) 64

    [ "$linker" = bfd ] || cc+=("-Wl,--icf=all")
    wrapped -p small.prof --align=4K -- "${cc[@]}" -shared -nostdlib -o library.so
    expect_marked library.so 4096
    expect_match 'IBT' <(readelf -n library.so)
done

for linker in bfd lld; do
    hotcold script -q -p small.prof --align=2M --linker=$linker -o aligned.ld main.o one.o two.o
    gcc -fuse-ld=$linker -T aligned.ld main.o one.o two.o -o scripted
    ./scripted
    expect_marked scripted $((2 << 20))
    echo 'SECTIONS { .text : { *(.text .text.*) } }' >own.ld
    wrapped -p small.prof --align=4K -- "ld.$linker" -e main -T own.ld main.o one.o two.o -o own
    expect_marked own 4096
done

ld.bfd -pie --verbose | sed '1,/^====/d; /^====/,$d' >pie.ld
expect_status 0 hotcold link -p small.prof --align=2M -- gcc -T pie.ld main.o one.o two.o -o loose
expect_match 'warning: loose: --align had no effect: the file may be loaded at a less aligned address' stderr
wrapped -p small.prof --align=2M -- gcc -T pie.ld -z max-page-size=0x200000 main.o one.o two.o -o firm
echo 'SECTIONS { .first : { *(.text.hot_a) } .text : { *(.text .text.*) } }' >thief.ld
wrapped -p small.prof --align=4K -- ld.bfd -e main -T thief.ld main.o one.o two.o -o robbed
expect_match 'not moved, since the linker script gives it a place of its own: hot_a' stderr
expect_status 0 hotcold link -p small.prof --align=4K -- gcc -fuse-ld=gold -Wl,--sort-section=name main.o one.o two.o -o sorted
expect_match 'warning: sorted: (--align had no effect|the linker did not follow the layout)' stderr

small_objects gcc -flto
wrapped -p small.prof --align=4K -- gcc -flto -O2 -fuse-ld=gold main.o one.o two.o -o lto
expect_marked lto 4096
