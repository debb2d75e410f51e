# shellcheck shell=bash
# For the cases that try to make a layout change a program. Source it after harness.sh.
# shellcheck disable=SC2154 # harness.sh sets root and build_dir

# shellcheck source=blocks.sh
. "$root/tests/helpers/blocks.sh"
need clang-19
only_x86_64
ulimit -c 0

run_linked() {
    timeout 20 "${@:2}" >"$1.out" || fail "$linked: $1 exited with status $?"
    cmp -s plain.out "$1.out" || fail "$linked: $1 differs:"$'\n'"$(diff plain.out "$1.out" | head)"
}

# same_program COMMAND...: shuffled, counting and laid out, it prints what the plain link does. The checker is silent.
# Leaves the shuffle's summary in ./summary.
same_program() {
    same_results "$@"
    mv stderr summary
    expect_status 0 hotcold link --instrument -- "$@" -o counting
    expect_no_match 'warning|error' stderr
    run_linked counting hotcold record -q -o counted.prof -- ./counting
    expect_status 0 hotcold link --blocks ${CALLS:+--calls} -p counted.prof -- "$@" -o fast
    expect_no_match 'failed the check|error' stderr
    run_linked fast ./fast
}

# expect_reason PATTERN: the last summary gives it for some function.
expect_reason() {
    expect_match "left [0-9]+ functions? alone.*: .*$1" summary
}

# caught BLINDNESS PATTERN OPTION COMMAND...: with a rewriter that is blind in that way, the checker saves the program.
caught() {
    linked="blind to $1: ${*:3}"
    "${@:4}" -o plain
    ./plain >plain.out
    local options
    read -ra options <<<"$3"
    expect_status 0 env BLIND_TO="$1" "$build_dir/tests/blind_hotcold" link "${options[@]}" -- "${@:4}" -o saved
    expect_match "warning: .*is left unchanged.*$2" stderr
    run_linked saved ./saved
}

# Each builds position-independent code unless it says otherwise.
# shellcheck disable=SC2034
compilers=('gcc -O2' 'clang-19 -O2' 'gcc -O1 -fno-pie -no-pie' 'clang-19 -Os -fno-pie -no-pie')

# build SOURCE COMPILER FLAG...: sets $cc to the command, and compiles a file of tests/programs/proof to main.o.
build() {
    read -ra cc <<<"$2"
    "${cc[@]}" "${@:3}" -w -I"$programs" -c "$programs/proof/$1" -o main.o
}

# assemble OBJECT: from standard input, with some macros.
assemble() {
    cat - <<'EOF' /dev/fd/3 | gcc -c -xassembler - -o "$1"
.macro function name
.type \name, @function
\name:
.endm
.macro end name
.size \name, . - \name
.endm
.macro branchy
.irp bit, 1, 2, 4, 8, 16
test $\bit, %dil
jz 9f
lea \bit(%rax,%rax,2), %eax
9:
.endr
.endm
.section .note.GNU-stack, "", @progbits
.text
EOF
} 3<&0
