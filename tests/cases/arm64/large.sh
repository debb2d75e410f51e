#!/bin/bash
# With over 128 MiB of code, linkers send far branches through thunks, which destroy x16 and x17 and need BTI marks.
# shellcheck disable=SC2034,SC2154,SC2086 # the helpers share variables, and $clang is two words
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/arm64.sh
. "$root/tests/helpers/arm64.sh"

# The ballast lies between the hot parts and the cold ones, wherever a linker puts those.
assemble ballast.o <<'END'
.irp part, 1, 2, 3
.section .text.ballast\part, "ax"
.skip 45 << 20
.endr
END
program_objects arm-gcc arm64/traps.c -- $cc -O2 -fPIC -mno-outline-atomics
linked='with ballast'
$cc traps.o -o plain
emulated plain ./plain
hotcold link -q --instrument -- $cc -fuse-ld=lld traps.o ballast.o -o counting
HOTCOLD_COUNTS=counts emulated counting ./counting
hotcold record -q --from=counts -o counted.prof
for linker in lld bfd; do
    hotcold link -q --check --shuffle-blocks=3 -- $cc -fuse-ld=$linker traps.o -o near
    expect_match ' holds_scratch.cold$' <(nm near)
    expect_status 0 hotcold link --shuffle-blocks=3 -- $cc -fuse-ld=$linker ballast.o traps.o -o far
    expect_no_match warning stderr
    emulated far ./far
    expect_no_match ' holds_scratch.cold$' <(nm far)
    expect_status 0 hotcold link --blocks -p counted.prof -- $cc -fuse-ld=$linker ballast.o traps.o -o far
    emulated far ./far
    expect_match ' hoisted_tables.cold$' <(nm far)
    expect_match 'Thunk|_veneer' <(nm far)
done

program_objects arm-bti arm64/traps.c -- $cc -O2 -mbranch-protection=bti -ffunction-sections
expect_status 0 hotcold link --blocks -p counted.prof -- $cc -fuse-ld=lld ballast.o traps.o -o far
emulated far ./far
expect_no_match '\.cold$' <(nm far)
