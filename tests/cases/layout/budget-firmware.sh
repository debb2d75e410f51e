#!/bin/bash
# Thumb and RISC-V images whose hot code must fit a MEMORY region, with GNU ld and lld.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need ld.lld-19

cat >board.ld <<'EOF'
MEMORY {
  ITCM : ORIGIN = 0x1000, LENGTH = 1K
  FLASH : ORIGIN = 0x20000, LENGTH = 256K
  RAM : ORIGIN = 0x80000, LENGTH = 64K
}
SECTIONS {
  .itcm : { INCLUDE itcm.ld } > ITCM AT > FLASH
  .text : { *(.text .text.* .rodata*) } > FLASH
  .data : { *(.data* .got*) } > RAM
}
EOF
sed 's/^  .itcm/  .early : { *(.text.*) } > FLASH\n&/' board.ld >stealing.ld
sed 's/INCLUDE itcm.ld/*(.text.hot .text.hot.*)/' board.ld >renamed.ld

for target in arm-linux-gnueabihf riscv64-linux-gnu; do
    need "$target-gcc"
    lisp_objects "$target" "$target-gcc" -O2 -ffunction-sections -funwind-tables
    # The C library is left undefined, at an address within reach, since these images are never run.
    read -ra libc <<<"$(nm -u ./*.o | awk 'NF == 2 { print $2 }' | sort -u |
        comm -23 - <(nm --defined-only ./*.o | awk '{ print $3 }' | sort -u) |
        sed '/_GLOBAL_OFFSET_TABLE_/d; s/.*/--defsym=&=0x30001/' | paste -sd' ')"
    [ $target = arm-linux-gnueabihf ] || libc=("${libc[@]/0x30001/0x30000}")
    options=(-p "$lisp/lisp.prof" --budget=1K)
    hotcold classify -q "${options[@]}" --format=tsv ./*.o >classes
    expect_status 0 hotcold script --fragment "${options[@]}" -o itcm.ld ./*.o
    expect_match "write 'INCLUDE itcm.ld'" stderr
    [ $target != arm-linux-gnueabihf ] || expect_match '[0-9]+ bytes are left for the veneers' stderr
    expect_no_match 'SECTIONS|unlikely' itcm.ld
    hotcold rename -q "${options[@]}" --output-dir=renamed ./*.o

    for ld in "$target-ld" ld.lld-19; do
        link=("$ld" -e main -z noexecstack "${libc[@]}")
        "${link[@]}" -T board.ld ./*.o -o scripted
        "${link[@]}" -T renamed.ld renamed/*.o -o by-name
        for image in scripted by-name; do
            expect_equal "$(objdump -t $image | awk '/ F \.itcm/ && $NF !~ /Thunk|veneer|_from_/ { print $NF }' | sort | paste -sd' ')" \
                "$(awk '$1 == "hot" { print $5 }' classes | sort | paste -sd' ')"
        done
        expect_status 0 hotcold audit "${options[@]}" --check --expect-section=.itcm scripted ./*.o

        "${link[@]}" -T stealing.ld ./*.o -o stolen
        expect_status 1 hotcold audit "${options[@]}" --check --expect-section=.itcm stolen ./*.o
        expect_match 'outside .itcm.*eval' stderr
    done

    hotcold script -q --fragment -p "$lisp/lisp.prof" -o itcm.ld ./*.o
    expect_status 1 "${link[@]}" -T board.ld ./*.o -o too-big
    expect_match 'ITCM' stderr
done
