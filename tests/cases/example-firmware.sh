#!/bin/bash
# examples/firmware, with GNU ld and lld.
. "$(dirname "$0")/../harness.sh"
. "$root/tests/layout.sh"
need make arm-linux-gnueabihf-gcc ld.lld-19

use_linker lld ld.lld-19
cp "$root"/examples/firmware/{Makefile,board.ld,meter.c,meter.prof,startup.c} .
chmod u+w ./*
for linker in bfd lld; do
    make -s clean
    expect_status 0 make LDFLAGS="-B$work/linkers -fuse-ld=$linker"
    expect_equal "$(for name in low_pass on_overload send_report reset; do section_of meter.elf $name; done | paste -sd' ')" \
        '.itcm .itcm .text .text'
done

# A rule that steals the hot code stops the build.
sed -i 's/KEEP(\*(.vectors))/& *(.text.*)/' board.ld
expect_status 2 make -B
expect_match 'outside .itcm' stderr
[ ! -e meter.elf ] || fail "make kept a misplaced image"
