#!/bin/bash
# The checker accepts a snippet only where it changes neither the flags, nor the red zone, nor the unwinding.
. "$(dirname "$0")/../../helpers/harness.sh"
need as
only_x86_64

# assemble OBJECT AT-ENTRY BEFORE-COMPARE AFTER-COMPARE BEFORE-CALL
assemble() {
    as -o "$1" <<EOF
.globl f, g, _GLOBAL_OFFSET_TABLE_
.type f, @function
f: .cfi_startproc
    $2
    mov %rdi, -8(%rsp)
    $3
    cmp %rsi, %rdi
    $4
    jne 1f
    mov -8(%rsp), %rax
    add g(%rip), %rax
    ret
1:  $5
    call *%rdx
    ret
    .cfi_endproc
.size f, . - f
EOF
}

findings() {
    assemble new.o "$@"
    "$build_dir/tests/tamper" --snippets old.o new.o
}

down='.cfi_adjust_cfa_offset'
below="lea -128(%rsp), %rsp; $down 128" back="lea 128(%rsp), %rsp; $down -128"
push=".byte 0xff, 0xf2; $down 8"
harm='a counter would change' stray='outside its own slot'
assemble old.o '' '' '' ''

# Through the segment. It is told of two entries, with eight slots each.
export SLOTS_SYMBOL=__hotcold_slots_0
slot="$SLOTS_SYMBOL(%rip)"
count="incq %gs:8+$slot"
enter="cmpb \$0, %gs:__hotcold_directory_0(%rip); je 8f; cmpb \$0, %fs:__hotcold_is_known@tpoff; jne 9f
    8: call __hotcold_segment_enter; 9:"
sparing="$below; push %rax; $down 8; mov %gs:$slot, %rax; lea 1(%rax), %rax; mov %rax, %gs:$slot; pop %rax; $down -8; $back"
target="$push; call __hotcold_segment_branch; $down -8; nopl 24+$slot"
expect_empty "$(findings "$enter" "$count" "$sparing" "$target")"

expect_match "$harm" <(findings '' '' "$count" '')
expect_match "$harm" <(findings '' "$enter" '' '')
expect_match "$harm" <(findings '' "$target" '' '')
expect_match "$harm" <(findings '' '' '' "${target/0xf2/0xf1}")
expect_match "$harm" <(findings '' '' "${sparing//$down/unused =}" '')
for offset in 4 -8 64 128 0 32; do
    expect_match "$stray" <(findings "$enter" "incq %gs:$offset+$slot" "$sparing" "$target")
done
expect_match "$stray" <(findings '' "${count/_0/_1}" '' '')
expect_match "$stray" <(findings '' '' '' "${target/24/56}")
# These are no snippets at all.
expect_match differs <(findings '' "decq %gs:$slot" '' '')
expect_match differs <(findings '' "incq $slot" '' '')
expect_match differs <(findings '' '' "${sparing//128/64}" '')

# Through the scratch register, which must hold the slots, and nothing of the program's.
unset SLOTS_SYMBOL
find='lea __hotcold_directory_0(%rip), %r11; call __hotcold_find'
count='.byte 0x4b, 0xff, 0x43, 0x88'
target="$push; .byte 0x4f, 0x8d, 0x5b, 0x98; call __hotcold_branch; $down -8"
expect_empty "$(findings "$find" "$count" '' "$target")"
expect_empty "$(findings '' "$below; $find; $count; $back" '' '')"
expect_match "$stray" <(findings '' "$count" '' '')
expect_match "$stray" <(findings "$find" "${count/0x88/0xc0}" '' '')
expect_match "$stray" <(findings "$find" "$below; ${find/_0/_0+8}; $count; $back" '' '')
expect_match "$harm" <(findings '' "$find; $count" '' '')
expect_match "$harm" <(findings '' '' "$below; $find; $back" '')
assemble old.o '' '' 'mov %r11, %rdx' ''
expect_match "$harm" <(findings "$find" '' 'mov %r11, %rdx' '')
saved="$below; .byte 0x43, 0x53; $down 8; $find; $count; .byte 0x43, 0x5b; $down -8; $back"
expect_empty "$(findings '' "$saved" 'mov %r11, %rdx' '')"
