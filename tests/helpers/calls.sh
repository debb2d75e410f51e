# shellcheck shell=bash
# For the cases that link with --calls. Source it after blocks.sh or arm64.sh.
# shellcheck disable=SC2154,SC2034 # those set programs, harness.sh sets build_dir, and arm64.sh sets emulator

call_sources=$programs/calls

# results PROGRAM: for each kind of input.
results() {
    local kind
    for kind in 0 1 2; do
        timeout 60 "${emulator[@]}" "./$1" $kind || echo "status $?"
    done
}

# same_calls COMMAND...: links ./plain, ./shuffled twice, and ./fast from a profile of input 0, which all print the same
# for any input. The checker is silent. Leaves the last summary in ./stderr.
same_calls() {
    "$@" -o plain
    results plain >plain.out
    ! grep status plain.out || fail "$*: the plain program fails"
    for _ in 1 2; do
        seed=$((seed + 1))
        expect_status 0 hotcold link --shuffle-blocks=$seed --calls -- "$@" -o shuffled
        expect_no_match 'warning|error' stderr
        results shuffled | cmp -s plain.out - || fail "seed $seed: $*: the shuffled program differs"
    done
    hotcold link -q --instrument -- "$@" -o counting
    rm -rf counts
    HOTCOLD_COUNTS=counts "${emulator[@]}" ./counting 0 >/dev/null
    hotcold record -q --from=counts -o counted.prof
    expect_status 0 hotcold link --blocks --calls -p counted.prof -- "$@" -o fast
    expect_no_match 'warning|error' stderr
    results fast | cmp -s plain.out - || fail "$*: the laid-out program differs"
}

# callees FUNCTION [PROGRAM]: the functions that its hot part calls or jumps to directly, in order and each once.
callees() {
    objdump -d --no-show-raw-insn --disassemble="$1" "${2:-fast}" |
        sed -nE 's/.*\t(call|jmp|bl|b)[ \t]+[0-9a-f]+ <([^+@.]*)(@plt)?>$/\2/p' | sort -u | paste -sd' '
}

# What --calls must do to calls/main.c.
expect_changed_calls() {
    expect_equal "[$(callees direct)$(callees direct_tail)]" '[]'
    expect_equal "$(callees watched)" 'caller seventh'
    expect_match 'calls: made [3-9] indirect calls direct, and inlined 1[0-9] calls' stderr
}

# saved_from FAULT PATTERN COMMAND...: with a rewriter that makes that mistake, the checker saves the program.
saved_from() {
    expect_status 0 env BLIND_TO="$1" "$build_dir/tests/blind_hotcold" link --shuffle-blocks=1 --calls -- "${@:3}" -o saved
    expect_match "warning: .*failed the check: .*$2" stderr
    results saved | cmp -s plain.out - || fail "with a wrong $1, the program differs"
}

# expect_faults_caught COMMAND...: of calls/main.c, whose results are in ./plain.out.
expect_faults_caught() {
    saved_from leaf-bytes 'differs' "$@"
    saved_from leaf-addends 'a relocation differs' "$@"
    saved_from leaf-stack 'the stack or the return address' "$@"
    saved_from copy-callee 'the copy of the callee' "$@"
    saved_from guard-callee 'the copy of the callee|the call after a guard' "$@"
    saved_from guard-condition 'guard|the instruction|the copy' "$@"
    saved_from guard-operand 'the guard of the call' "$@"
    saved_from guard-addend 'the guard of the call' "$@"
    saved_from guard-exit 'guard|the instruction|the copy' "$@"
}
