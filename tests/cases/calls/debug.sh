#!/bin/bash
# Debuggers and symbolisers show a copy as an inlined call, and stop there.
# shellcheck disable=SC2154 # link.sh sets linkers
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
# shellcheck source=../../helpers/blocks.sh
. "$root/tests/helpers/blocks.sh"
# shellcheck source=../../helpers/calls.sh
. "$root/tests/helpers/calls.sh"
# shellcheck source=../../helpers/layout.sh
. "$root/tests/helpers/layout.sh"
need clang-19 clang++-19 g++ gdb llvm-symbolizer-19 llvm-dwarfdump-19 addr2line

# place FILE MARK: the line whose comment is that.
place() {
    echo "$1:$(grep -nE "(/\*|//) $2( \*/)?$" "$call_sources/$1" | cut -d: -f1)"
}

# stops PROGRAM LOCATION: the frames at its fifth stop, and how often it is reached in all.
stops() {
    timeout 30 gdb "${gdb_options[@]}" -ex 'set width 0' -ex 'set print frame-arguments none' -ex 'set filename-display basename' -ex "break $2" \
        -ex 'ignore 1 4' -ex 'run 0 briefly >/dev/null' -ex 'backtrace 2' -ex 'ignore 1 100000' -ex continue -ex 'info breakpoints' "./$1" 2>&1 |
        sed -nE 's/^#[0-9] +(0x[0-9a-f]+ in )?([^ (]*).* at (.*)/\2 \3/p; s/.*already hit ([0-9]+).*/\1/p' | paste -sd' '
}

expect_same_stops() {
    local location
    for location; do
        expect_equal "$(stops fast "$location" | sed -E 's/ [a-z]+\.[ch]+:[0-9]+//')" \
            "$(stops plain "$location" | sed -E 's/ [a-z]+\.[ch]+:[0-9]+//' | grep .)"
    done
}

# stacks FUNCTION TOOL...: the inline stack of each of its instructions.
stacks() {
    objdump -d --disassemble="$1" fast | sed -nE 's/^ +([0-9a-f]+):.*/0x\1/p' | "${@:2}" -a -f -i -C -e fast |
        awk '/^0x/ { print ""; next } { sub(/ \(discriminator.*/, ""); sub(/^\/.*\//, ""); printf "%s ", $0 }' | sort -u
}

# Only new kinds of fault count. llvm-dwarfdump's verifier never ends on some of gcc's own output.
expect_sound_dwarf() {
    local program
    for program in plain "$@"; do
        [[ ${cc[0]} != clang* ]] || timeout 20 llvm-dwarfdump-19 --verify "$program" >verified || fail "${cc[*]}: $program: $(grep -A9 -m1 error verified)"
        { readelf -w "$program" >/dev/null || true; } 2>&1 | sed -E 's/0x[0-9a-f]+|[0-9]+//g; s/(plain|shuffled|fast)//' | sort -u >"$program.faults"
        expect_empty "$(comm -13 plain.faults "$program.faults")"
    done
}

turn=0
for compiler in 'gcc -O2 -g' 'gcc -O2 -gdwarf-4 -gz -fno-pie -no-pie' 'clang-19 -O2 -g' 'clang-19 -O2 -gline-tables-only -gdwarf-4' \
    'gcc -O2 -gdwarf-3 -g3'; do
    read -ra cc <<<"$compiler"
    "${cc[@]}" -c "$call_sources"/{main,leaves}.c
    same_calls "${cc[@]}" -fuse-ld="${linkers[turn++ % ${#linkers[@]}]}" main.o leaves.o
    expect_changed_calls
    expect_sound_dwarf fast shuffled
    expect_same_stops direct direct_tail weigh_light next_ticket do_nothing own "$(place leaves.c nested)"
    for tool in 'llvm-symbolizer-19 --output-style=GNU' addr2line; do
        read -ra tool <<<"$tool"
        expect_match "^value_of $(place leaves.c plain) direct $(place main.c call) $" <(stacks direct "${tool[@]}")
        expect_match "^doubled $(place leaves.c nested) weigh_light $(place leaves.c light) indirect $(place main.c guard) $" \
            <(stacks indirect "${tool[@]}")
    done
done

for compiler in 'g++ -O2 -g' 'clang++-19 -O2 -g -fdebug-types-section -fuse-ld=lld -w' 'g++ -O2 -g -ggnu-pubnames -fuse-ld=lld -Wl,--gdb-index'; do
    read -ra cc <<<"$compiler"
    "${cc[@]}" -c "$call_sources"/{areas,shapes}.cc
    same_calls "${cc[@]}" areas.o shapes.o
    expect_match 'inlined 2 calls' stderr
    expect_sound_dwarf fast shuffled
    expect_same_stops geometry::Square::area geometry::peek "$(place shapes.cc square)"
done

# Every other entry is as it was, with all its references, though new ones lie among them.
entries() {
    llvm-dwarfdump-19 --debug-info "$1" | sed -nE 's/.*(DW_AT_(type|abstract_origin|call_origin|specification)).*("[^"]*").*/\1 \3/p' |
        sort | uniq -c | awk '{ for (i = 0; i < $1; i++) print $2, $3, $4, $5 }'
}
rm ./*.o
cc=(gcc)
lisp_objects debug-calls gcc -O2 -g -fno-inline
gcc ./*.o -o plain
expect_status 0 hotcold link --shuffle-blocks=1 --calls -- gcc ./*.o -o shuffled
expect_match 'inlined [0-9]{2,} calls' stderr
expect_sound_dwarf shuffled
expect_empty "$(comm -23 <(entries plain | sort) <(entries shuffled | sort))"
expect_equal "$(./shuffled "$lisp/train.lisp")" "$(./plain "$lisp/train.lisp")"

# Where a copy could not be described, a call is only made direct.
for flags in '-g -gsplit-dwarf' -g0; do
    read -ra flags <<<"$flags"
    gcc -O2 -g -c "$call_sources/leaves.c"
    gcc -O2 "${flags[@]}" -c "$call_sources/main.c"
    same_calls gcc main.o leaves.o
    expect_match 'clamp do_nothing halve' <(callees direct)
    expect_match weigh_light <(callees indirect)
    same_calls gcc main.o leaves.o -Wl,-S
    expect_changed_calls
done
