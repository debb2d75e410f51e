#!/bin/bash
# The checker finds faults that are injected into the rewriter's output for AArch64, and judges its snippets.
# shellcheck disable=SC2034,SC2154,SC2086 # the helpers share variables, and $clang is two words
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/arm64.sh
. "$root/tests/helpers/arm64.sh"
tamper=$build_dir/tests/tamper

for compiler in $cxx "$clang"; do
    program_objects "arm-thrown-${compiler%% *}" catcher.cc thrower.cc -- $compiler -O2 -fPIE -std=c++14 -w -mbranch-protection=standard
    "$tamper" thrower.o 1 >>kinds
    $compiler -xc -O2 -fPIC -mno-outline-atomics -mbranch-protection=standard -DSMALL -c "$programs/arm64/traps.c"
    "$tamper" traps.o 2 >>kinds
    # A flipped bit that the checker lets pass must leave a program that does what it did.
    rm -rf passed && mkdir passed
    "$tamper" traps.o 3 "${FLIPS:-100}" passed
    $cc traps.o -o plain
    linked=$compiler emulated plain ./plain
    for linked in passed/*.o; do
        [ -e "$linked" ] || continue
        $cc -fuse-ld=gold "$linked" -o flipped
        emulated flipped ./flipped
    done
done
awk '{ tried[$1] += $2; missed[$1] += $3 } END { for (kind in tried) print kind, tried[kind], missed[kind] }' kinds |
    sort | tee totals
expect_empty "$(awk '$3' totals)"
expect_equal "$(grep -cE '^(instruction|condition|branch-target|table-entry|table-length|signing|cfi-row|mapping) [1-9]' totals)" 8

# write OBJECT AT-ENTRY IN-EXCLUSIVE BEFORE-USE BEFORE-JUMP
write() {
    assemble "$1" <<END
.globl f, g, elsewhere
function f
    $2
1:  ldxr x1, [x0]
    $3
    stxr w2, x1, [x0]
    cbnz w2, 1b
    mov x17, x1
    $4
    add x0, x0, x17
    $5
    br x3
end f
.type g, %function
g:  b elsewhere
.size g, . - g
END
}

findings() {
    write new.o "$@"
    "$tamper" --snippets old.o new.o
}

write old.o '' '' '' ''
down=.cfi_adjust_cfa_offset spilled='.cfi_escape 0x10, 30, 2, 0x8f, 8'
find="adrp x16, __hotcold_directory_0; add x16, x16, :lo12:__hotcold_directory_0; stp x16, x30, [sp, #-16]!; $down 16; $spilled
    bl __hotcold_find; ldp x17, x30, [sp], #16; $down -16; .cfi_restore 30"
count='ldr x17, [x16, #24]; add x17, x17, #1; str x17, [x16, #24]'
sparing="stp xzr, x17, [sp, #-16]!; $down 16; $count; ldp xzr, x17, [sp], #16; $down -16"
target="stp x16, x30, [sp, #-32]!; $down 32; $spilled; add x17, x16, #0; stp x17, x3, [sp, #16]; bl __hotcold_branch
    ldp x16, x30, [sp], #32; $down -32; .cfi_restore 30"
harm='a counter would change' stray='outside its own slot'
expect_empty "$(findings "$find" '' "$sparing" "$target")"
expect_match "$harm" <(findings "$find" '' "$count" '')
expect_match "$harm" <(findings "${find/$spilled/}" '' '' '')
expect_match "$harm" <(findings "$find" '' "${sparing//$down/.Lunused =}" '')
expect_match "$harm" <(findings "$find" '' '' "${target/x3,/x4,}")
expect_match 'exclusive sequence' <(findings "$find" "$count" '' '')
expect_match "$stray" <(findings '' '' "$sparing" '')
expect_match "$stray" <(findings "$find" '' "${sparing//24/64}" '')
expect_match differs <(findings "$find" '' "${sparing/'#1;'/'#2;'}" '')
