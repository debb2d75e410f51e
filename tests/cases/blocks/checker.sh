#!/bin/bash
# The checker finds faults that are injected into the rewriter's output.
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
# shellcheck source=../../helpers/blocks.sh
. "$root/tests/helpers/blocks.sh"
need g++ clang-19 clang++-19
tamper=$build_dir/tests/tamper
flips=${FLIPS:-150}

# try OBJECT LINK-COMMAND...: the command lacks only that object.
try() {
    local copy
    seed=$((seed + 1))
    "$tamper" "$1" $seed >>kinds

    # A flipped bit that the checker lets pass must leave a program that links, and does what it did.
    rm -rf passed && mkdir passed
    "$tamper" "$1" $seed "$flips" passed
    "${@:2}" "$1" -o plain
    ./plain >plain.out
    for copy in passed/*.o; do
        [ -e "$copy" ] || continue
        "${@:2}" "$copy" -o flipped || fail "$1, seed $seed: $copy passed the check, but does not link"
        ./flipped | cmp - plain.out || fail "$1, seed $seed: $copy passed the check, but is another program"
    done
}

program_objects flow-gcc flow.c -- gcc -O2 -fPIE
try flow.o gcc -fuse-ld=gold
program_objects flow-clang-fixed flow.c -- clang-19 -Os -fno-pie
try flow.o gcc -fuse-ld=gold -no-pie
for compiler in g++ clang++-19; do
    flags=(-fPIE -ffunction-sections -std=c++14 -w)
    program_objects "catcher-$compiler-sections" catcher.cc -- "$compiler" "${flags[@]}" -O2
    program_objects "thrower-$compiler-sections" thrower.cc -- "$compiler" "${flags[@]}" -O1
    # thrower.o comes last, so that its COMDAT copy is the one to be discarded.
    link_catcher() { g++ -fuse-ld=gold "$@" thrower.o -pthread; }
    try catcher.o link_catcher
done

awk '{ tried[$1] += $2; missed[$1] += $3 } END { for (kind in tried) print kind, tried[kind], missed[kind] }' kinds |
    sort | tee totals
expect_equal "$(awk '$2 > 0 && $3 == 0' totals | wc -l)" 16
