#!/bin/bash
# The checker accepts a snippet only where it changes neither the flags, nor the red zone, nor the unwinding.
. "$(dirname "$0")/../../helpers/harness.sh"
need as
[ "$(uname -m)" = x86_64 ] || does_not_apply 'snippets are for x86-64'

# assemble OBJECT AT-ENTRY BEFORE-COMPARE AFTER-COMPARE BEFORE-CALL
assemble() {
    as -o "$1" <<EOF
.globl f, g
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

slot='__hotcold_slots_0(%rip)'
count="incq 8+$slot"
first_run="cmpl \$0, 16+$slot; jne 9f; call __hotcold_first_run; 9:"
down='.cfi_adjust_cfa_offset'
sparing="lea -128(%rsp), %rsp; $down 128; push %rax; $down 8; mov $slot, %rax; lea 1(%rax), %rax; mov %rax, $slot
    pop %rax; $down -8; lea 128(%rsp), %rsp; $down -128"
target="push %rdx; $down 8; call __hotcold_branch; $down -8; nopl 24+$slot"
target=${target/push %rdx/.byte 0xff, 0xf2}
assemble old.o '' '' '' ''

expect_empty "$(findings "$first_run" "$count" "$sparing" "$target")"

harm='a counter would change'
expect_match "$harm" <(findings '' '' "$count" '')
expect_match "$harm" <(findings '' "$first_run" '' '')
expect_match "$harm" <(findings '' "$target" '' '')
expect_match "$harm" <(findings '' '' '' "${target/0xf2/0xf1}")
expect_match "$harm" <(findings '' '' "${sparing//$down/unused =}" '')
# It is told of eight slots.
for stray in "incq 4+$slot" "incq -8+$slot" "incq 64+$slot" "incq $slot" "incq 32+$slot" "${count/_0/_1}"; do
    expect_match 'outside its own slot' <(findings '' "$stray" "$sparing" "$target")
done
expect_match 'outside its own slot' <(findings '' '' '' "${target/24/56}")
# These are no snippets at all.
expect_match differs <(findings '' "decq $slot" '' '')
expect_match differs <(findings '' '' "${sparing//128/64}" '')
