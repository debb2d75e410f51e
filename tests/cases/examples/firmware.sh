#!/bin/bash
# examples/firmware, with GNU ld and lld: from a run under QEMU to an image that boots with its ITCM filled.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need make arm-none-eabi-gcc qemu-system-arm ld.lld-19

use_linker lld ld.lld-19
cp "$root"/examples/firmware/{Makefile,board.ld,meter.c,startup.c} .
chmod u+w ./*
for linker in bfd lld; do
    make -s clean
    expect_status 0 timeout 60 make LDFLAGS="-B$work/linkers -fuse-ld=$linker" </dev/null
    expect_equal "$(for name in low_pass on_overload memmove reset memcpy; do section_of meter.elf $name; done | xargs)" \
        '.itcm .itcm .itcm .text .text'
done

# A statement that steals the hot code stops the build.
sed -i 's/KEEP(\*(.vectors))/& *(.text .text.*)/' board.ld
expect_status 2 make meter.elf
expect_match 'outside .itcm' stderr
[ ! -e meter.elf ] || fail "make kept a misplaced image"
