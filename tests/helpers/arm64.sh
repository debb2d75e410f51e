# shellcheck shell=bash
# For the cases that build for AArch64, and run under QEMU. Source it after harness.sh.
# shellcheck disable=SC2154,SC2034 # harness.sh sets root and work, and the cases use these

# shellcheck source=blocks.sh
. "$root/tests/helpers/blocks.sh"
need aarch64-linux-gnu-{gcc,g++,objdump,nm} clang-19 qemu-aarch64
ulimit -c 0
export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
cc=aarch64-linux-gnu-gcc
cxx=aarch64-linux-gnu-g++
clang='clang-19 --target=aarch64-linux-gnu'
# The cross driver looks for a linker by its own prefix.
rm "$work/linkers/ld.lld"
ln -s "$(command -v ld.lld-19)" "$work/linkers/ld.lld"
ln -s "$(command -v mold)" "$work/linkers/ld.mold"
for tool in objdump nm; do
    ln -s "$(command -v aarch64-linux-gnu-$tool)" "$work/linkers/$tool"
done
hash -r
# QEMU's own way of signing is quick, and the architecture's is very slow.
emulator=(qemu-aarch64 -cpu 'max,pauth-impdef=on')

emulated() {
    timeout 60 "${emulator[@]}" "${@:2}" >"$1.out" || fail "$linked: $1 exited with status $?"
    cmp -s plain.out "$1.out" || fail "$linked: $1 differs:"$'\n'"$(diff plain.out "$1.out" | head)"
}

# same_on_arm COMMAND...: shuffled, counting and laid out, it prints what the plain link does. The checker is silent.
# Leaves the shuffle's summary in ./summary.
same_on_arm() {
    link_both "$@"
    mv stderr summary
    emulated plain ./plain
    [ -s plain.out ] || fail "$linked: it prints nothing"
    emulated shuffled ./shuffled
    expect_status 0 hotcold link --instrument ${spare:+--spare-gs} -- "$@" -o counting
    expect_no_match 'warning|error' stderr
    rm -rf counts
    HOTCOLD_COUNTS=counts emulated counting ./counting
    hotcold record -q --from=counts -o counted.prof
    expect_status 0 hotcold link --blocks ${CALLS:+--calls} -p counted.prof -- "$@" -o fast
    expect_no_match 'failed the check|error' stderr
    emulated fast ./fast
}

# expect_reason PATTERN: the last summary gives it for some function.
expect_reason() {
    expect_match "left [0-9]+ functions? alone.*: .*$1" summary
}

# assemble OBJECT: from standard input, with some macros. It passes for a compiler's.
assemble() {
    cat - <<'END' /dev/fd/3 | $cc -c -xassembler - -o "$1"
.macro function name
.globl \name
.type \name, %function
\name: .cfi_startproc
.endm
.macro end name
.cfi_endproc
.size \name, . - \name
.endm
.macro branchy
.irp bit, 0, 1, 2, 3, 4
tbz w0, #\bit, 9f
add w1, w1, w1, lsl #\bit
9:
.endr
.endm
.ident "GCC: (GNU) 12.2.0"
.section .note.GNU-stack, "", %progbits
.text
END
} 3<&0
