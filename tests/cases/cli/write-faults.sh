#!/bin/bash
# Whatever goes wrong while a command writes, each file ends wholly old or wholly new.
source "$(dirname "$0")/../../helpers/renaming.sh"
need gcc ar setpriv

gcc -shared -fPIC "$root/tests/helpers/faults.c" -o faults.so
compile gcc -g lib.c main.c
ar rc lib.a lib.o main.o
gcc lib.o main.o -o program
mkdir out

# Each of these takes the name of its output next.
writers=(
    'order -p a.prof lib.o -o'
    'script -p a.prof lib.o -o'
    'classify -p a.prof lib.o -o'
    'rename -p a.prof lib.o -o'
    'rename -p a.prof lib.a -o'
)

with_fault() {
    env --default-signal FAULT="$1" LD_PRELOAD="$PWD/faults.so" "${@:2}"
}
# Messages go through a pipe, which the limit does not apply to. ThreadSanitizer writes a file before main if
# TMPDIR lets it, and would die of the limit.
with_size_limit() {
    (ulimit -f 0 && TMPDIR=$PWD/absent exec "$@") 2>&1 | cat >&2
}
without_privilege() {
    if [ "$(id -u)" = 0 ]; then setpriv --inh-caps=-all --bounding-set=-dac_override "$@"; else "$@"; fi
}
with_closed_pipe() {
    rm -f pipe
    mkfifo pipe
    # shellcheck disable=SC2094 # the reading end is open only so that the writing end can be
    "$@" 3<>pipe >pipe 3<&-
}
expect_untouched() {
    expect_equal "$(ls -A out) $(cat out/target)" 'target old'
}

for writer in "${writers[@]}"; do
    read -ra command <<<"hotcold $writer"
    echo old >out/target
    expect_error 'out/target: cannot write: No space left' with_fault full "${command[@]}" out/target
    expect_error 'out/target: cannot write: Disk quota' with_fault close "${command[@]}" out/target
    expect_error 'out/target: cannot replace' with_fault rename "${command[@]}" out/target
    expect_error 'out/target: cannot write: File too large' with_size_limit "${command[@]}" out/target
    expect_error 'out/new: cannot write' with_fault full "${command[@]}" out/new
    for signal in 1 2 15; do
        expect_status $((128 + signal)) with_fault $signal "${command[@]}" out/target
    done
    chmod a-w out
    expect_error 'out/target: cannot write: Permission denied' without_privilege "${command[@]}" out/target
    chmod u+w out
    expect_untouched

    expect_status 137 with_fault 9 "${command[@]}" out/target
    rm out/.hotcold-*.tmp
    expect_untouched

    expect_error '/dev/full: cannot write: No space left' "${command[@]}" /dev/full
    expect_error 'absent/target: cannot write: No such file' "${command[@]}" absent/target
    expect_error 'out: cannot write: Is a directory' "${command[@]}" out
    expect_status 2 with_closed_pipe "${command[@]}" -

    expect_status 0 "${command[@]}" out/target
    mv out/target wanted
    expect_status 0 with_fault short "${command[@]}" out/target
    expect_same out/target wanted
done

to_full_disk() {
    "$@" >/dev/full
}
for printer in 'classify -p a.prof lib.o' 'explain -p a.prof --function=alpha lib.o' 'show a.prof' --help --version; do
    read -ra command <<<"hotcold $printer"
    expect_error 'standard output: cannot write: No space left' to_full_disk "${command[@]}"
done

# A descriptor is written through, so that >> appends.
echo first >log
hotcold order -q -p a.prof lib.o -o /dev/fd/3 3>>log
expect_equal "$(head -n 1 log)" first
expect_match '^alpha$' log

# Of several files, none is replaced unless all can be.
mkdir many
cp lib.o many/1.o
cp lib.a many/2.a
cp lib.o many/3.o
cp -r many before
export FAULT_SKIP=2
for place in --in-place --output-dir=out; do
    rm -f out/target
    expect_error 'cannot write: No space left' with_fault full hotcold rename -p a.prof $place many/*
    expect_status 130 with_fault 2 hotcold rename -p a.prof $place many/*
    diff -r many before
    expect_empty "$(ls -A out)"
done
