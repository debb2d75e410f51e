#!/bin/bash
# The user's own script or order file is combined with the layout, or link stops and says why.
# shellcheck source=../../helpers/harness.sh
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"

small_objects gcc -ffunction-sections
objects=(main.o one.o two.o)
ld.bfd --verbose | sed '1,/^====/d; /^====/,$d' >default.ld
for linker in bfd lld; do
    wrapped -p small.prof -- gcc -no-pie -Wl,-z,norelro -fuse-ld=$linker -T default.ld "${objects[@]}" -o own
    expect_small_layout $linker own
done

cat >board.ld <<'EOF'
MEMORY { FLASH (rx) : ORIGIN = 0x8000000, LENGTH = 1M }
INCLUDE sections.ld
EOF
mkdir parts
cat >parts/sections.ld <<'EOF'
SECTIONS {
  .text : { /* *(.text*) */ KEEP(*(.text.idle_b)) code_start = .; *(.text .text.*) code_end = .; } > FLASH
  .rest : { *(.eh_frame) } > FLASH
}
EOF
for linker in bfd gold lld; do
    wrapped -p small.prof -- "ld.$linker" -n -e main -L parts --script=board.ld "${objects[@]}" -o board
    expect_equal "$(address_of board idle_b)" $((0x8000000))
    expect_equal "$(small_layout board)" "idle hot warm idle rare"
    (($(address_of board code_start) <= $(address_of board hot_a))) || fail "hot code lies before the user's mark"
done

# Where the script gives hot code a place of its own, that is where it goes, and a budget makes it fit.
cat >fast.ld <<'EOF'
MEMORY { ITCM (rx) : ORIGIN = 0x1000, LENGTH = 48  FLASH (rx) : ORIGIN = 0x8000000, LENGTH = 1M }
SECTIONS {
  .itcm : { *(.text.hot .text.hot.*) } > ITCM
  .text : { *(.text .text.*) } > FLASH
  .rest : { *(.eh_frame) } > FLASH
}
EOF
for linker in bfd gold lld; do
    wrapped -p small.prof --budget=48 -- "ld.$linker" -n -e main -T fast.ld "${objects[@]}" -o fast
    expect_equal "$(for name in hot_a warm_a; do section_of fast "$name"; done | paste -sd' ')" '.itcm .text'
done

# A script that only adds to the default one keeps what it takes.
echo 'SECTIONS { .special : { *(.text.idle_a) *(.text.warm_a) } } INSERT AFTER .text;' >extra.ld
for way in {bfd,lld}:{-Wl\,-T\,,-T}; do
    wrapped -p small.prof -- gcc -fuse-ld="${way%:*}" "${way#*:}extra.ld" "${objects[@]}" -o extra
    ./extra
    expect_equal "$(section_of extra warm_a)" .special
    expect_together extra 'hot_.' 'idle_.|rare'
done

echo 'SECTIONS { .text : { *(.text.hot_c) *(.text.idle_a) *(.text .text.*) } }' >thief.ld
wrapped -p small.prof -- ld.bfd -e main -T thief.ld "${objects[@]}" -o robbed
expect_match 'not moved, since the linker script gives it a place of its own: hot_c' stderr
expect_match '^hot_c idle_a hot_[ab] hot_[ab] warm' <(address_order robbed '(hot|warm|idle)_.')

echo 'SECTIONS { .text : { *(.text) } }' >narrow.ld
expect_error 'narrow.ld: this linker script has no rule' hotcold link -p small.prof -- gcc -T narrow.ld "${objects[@]}"

wrapped -p small.prof -- ld.bfd -e main -Ttext=0x10000 "${objects[@]}" -o fixed
expect_match '\.text +PROGBITS +0*10000 ' <(readelf -SW fixed)
(($(address_of fixed hot_a) - 0x10000 < 4096 && $(address_of fixed hot_a) > 0x10000)) || fail "hot code strayed"

printf '# mine\nidle_b\nhot_c' >mine.order
wrapped -p small.prof -- gcc -fuse-ld=lld -Wl,--symbol-ordering-file,mine.order "${objects[@]}" -o combined
expect_match '^idle_b hot_c hot_[ab] hot_[ab] warm' <(address_order combined '(hot|warm|idle)_.')
expect_error 'section-ordering-file=mine.order: this option already orders the code' \
    hotcold link -p small.prof -- gcc -fuse-ld=gold -Wl,--section-ordering-file=mine.order "${objects[@]}"
expect_error 'call-graph-ordering-file' \
    hotcold link -p small.prof -- gcc -fuse-ld=lld -Wl,--call-graph-ordering-file,mine.order "${objects[@]}"
expect_error 'mold obeys only one --unique' hotcold link -p small.prof -- gcc -fuse-ld=mold -Wl,--unique=.x "${objects[@]}"
[ ! -e a.out ] || fail "a refused link ran"
expect_no_temporaries
