#!/bin/bash
# An instrumented program does what the plain one does, and its counts are callgrind's, edge for edge.
# shellcheck disable=SC2154 # link.sh sets linkers
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/blocks.sh
. "$root/tests/helpers/blocks.sh"
# shellcheck source=../../helpers/layout.sh
. "$root/tests/helpers/layout.sh"
need valgrind clang-19 g++ clang++-19 jq

# edges PROFILE: the jumps within each function of the objects here, and the calls between such functions.
edges() {
    hotcold show --blocks --top=100000 --format=json "$1" |
        jq -r --arg own "$(nm --defined-only --format=just-symbols ./*.o)" '
            ($own | split("\n")) as $names | [.profiles[0].hottest[] | select(.function | IN($names[]))] as $functions |
            [$functions[].guid] as $guids | $functions[] | .function as $name | (.shapes // [])[] |
            (.jumps[] | select(.to) | "\($name) jump \(.from) \(.to) \(.count)"),
            (.calls[] | select(.guid | IN($guids[])) | "\($name) call \(.from) \(.guid) \(.count)")' | sort
}

# instrumented COMMAND...: links ./plain and ./counting.
instrumented() {
    "$@" -o plain
    expect_status 0 hotcold link --instrument ${spare:+--spare-gs} -- "$@" -o counting
    expect_no_match 'warning|error' stderr
}

for compiler in 'gcc -O2 -fno-reorder-blocks-and-partition' 'clang-19 -O2 -gdwarf-4' 'gcc -O0'; do
    read -ra compile <<<"$compiler"
    lisp_objects "counted${compiler// /}" "${compile[@]}"
    gcc ./*.o -o plain
    hotcold record -q --blocks --with=callgrind -o callgrind.prof -- ./plain "$lisp/train.lisp" >/dev/null
    for spare in yes ''; do
        instrumented gcc ./*.o
        hotcold record -q -o counted.prof -- ./counting "$lisp/train.lisp" | cmp - "$lisp/train.out"
        expect_same <(edges callgrind.prof) <(edges counted.prof)
    done
    hotcold link --check --blocks -p counted.prof -- gcc ./*.o -o fast 2>stderr
    expect_no_match 'stale|warning' stderr
    expect_lisp_runs ./fast
    rm ./*.o
done

# Flags, the red zone and unwinding from every instruction, on each linker.
program_objects flow-gcc flow.c -- gcc -O2 -fPIE
for linker in "${linkers[@]}"; do
    for spare in yes ''; do
        instrumented gcc -fuse-ld="$linker" flow.o
        expect_same <(./plain) <(./counting)
        expect_same <(./plain) <(hotcold record -q -o flow.prof -- ./counting)
    done
done
instrumented gcc -static flow.o
expect_same <(./plain | grep -v unwound) <(hotcold record -q -o flow.prof -- ./counting | grep -v unwound)
rm flow.o

for compiler in g++ clang++-19; do
    flags=(-fPIE -ffunction-sections -std=c++14 -w)
    program_objects "catcher-$compiler-sections" catcher.cc -- "$compiler" "${flags[@]}" -O2
    program_objects "thrower-$compiler-sections" thrower.cc -- "$compiler" "${flags[@]}" -O1
    instrumented g++ -Wl,--gc-sections catcher.o thrower.o -pthread
    expect_same <(./plain) <(hotcold record -q -o thrown.prof -- ./counting)
    # A count that an exception had driven below zero would be vast.
    expect_equal "$(hotcold show --blocks --top=1000 --format=json thrown.prof |
        jq '[.profiles[0].hottest[] | (.shapes // [])[].ranges[].count] | max < 100000')" true
done
