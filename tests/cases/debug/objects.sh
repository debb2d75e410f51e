#!/bin/bash
# Every instruction of a shuffled object keeps its line, scopes, variables and frame, as elfutils reads them.
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/blocks.sh
. "$root/tests/helpers/blocks.sh"
checker=$build_dir/tests/debug_checker
need clang-19 g++ clang++-19 "$checker"
lisp=$root/fixtures/lisp

# try SOURCE CC FLAG...
try() {
    local folder flags="${*:2}"
    seed=$((seed + 1))
    folder=$(cached "debug-${1##*/}${flags//[ =]/}" "$1" -- "${@:2}" -w -c "$1" -o object.o)
    "$checker" "$folder/object.o" $seed || fail "$*, seed $seed"
    object=$folder/object.o
}

for version in -gdwarf-{2,3,4,5}; do
    for compiler in gcc clang-19; do
        try "$lisp/eval.c" $compiler "$version" -O0
        try "$lisp/eval.c" $compiler "$version" -O2
        expect_status 1 "$checker" "$object" 1 stale
        try "$lisp/reader.c" $compiler "$version" -O3 -ffunction-sections -gz
        try "$lisp/heap.c" $compiler "$version" -O2 -fno-asynchronous-unwind-tables
        try "$programs/flow.c" $compiler "$version" -O2 -g3
    done
    for compiler in g++ clang++-19; do
        try "$programs/catcher.cc" $compiler "$version" -std=c++14 -O2
        try "$programs/thrower.cc" $compiler "$version" -std=c++14 -O1 -ffunction-sections -fdebug-types-section
    done
done
try "$lisp/eval.c" clang-19 -O2 -gline-tables-only
try "$lisp/eval.c" gcc -O2 -g -gno-as-loc-support -fno-dwarf2-cfi-asm

# One object with several units.
for name in eval heap reader; do
    gcc -O2 -g -c "$lisp/$name.c"
done
clang-19 -O2 -g -c "$lisp/lists.c"
clang-19 -O2 -gdwarf-4 -c "$lisp/printer.c"
ld -r eval.o lists.o heap.o printer.o reader.o -o joined.o
"$checker" joined.o 1
