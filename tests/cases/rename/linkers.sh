#!/bin/bash
# Renamed objects with every kind of tie between sections link and run, and the undo record is dropped.
source "$(dirname "$0")/../../helpers/renaming.sh"
need g++ clang++-19 ld.bfd ld.gold ld.lld-19 mold

cat >throw.h <<'END'
extern "C" __attribute__((noinline)) inline int shared(int x) { if (x > 1) throw x; return x; }
END
cat >one.cc <<'END'
#include "throw.h"
extern "C" int other(int);
extern "C" int unused(int x) { return shared(x) * 3; }
int main(int argc, char **) { try { return shared(argc) + other(argc); } catch (int x) { return x != 2; } }
END
cat >two.cc <<'END'
#include "throw.h"
extern "C" int other(int x) { return shared(x + 1) + 1; }
END
compile g++ -g -gz one.cc
compile clang++-19 -g -gz -fstack-size-section -fpatchable-function-entry=2 -fpseudo-probe-for-profiling two.cc
profile_of shared other unused >cc.prof
hotcold rename -q -p cc.prof --output-dir=out one.o two.o
expect_only_names_differ one.o out/one.o
expect_only_names_differ two.o out/two.o
readelf -SW out/two.o >sections
expect_match '\.text\.hot\.shared' sections
expect_match '\.hotcold\.undo' sections

# A group whose signature is its section's own symbol: under two names it would be linked twice.
cat >group.s <<'END'
    .section .text.grouped,"axG",%progbits,.text.grouped,comdat
    .globl grouped
    .type grouped, %function
grouped: nop
    .section .note.GNU-stack,"",%progbits
END
gcc -c group.s
readelf -sW group.o >symbols
expect_match 'SECTION.*\.text\.grouped' symbols
profile_of grouped >group.prof
expect_status 0 hotcold rename -p group.prof group.o -o out/group.o
expect_match 'signature' stderr
expect_same group.o out/group.o

for linker in bfd gold lld-19 mold; do
    for flags in -pie -Wl,--gc-sections; do
        clang++-19 --ld-path="$(command -v ld.$linker)" $flags out/*.o group.o -o program 2>warnings
        expect_no_match . warnings
        ./program
        expect_no_match 'HCUNDO|hotcold\.undo' program
    done
done

# lld folds a function only if its object's address-significance table is still tied to the symbol table.
printf 'int twin1(int x) { return x * 77; }\nint twin2(int x) { return x * 77; }\n' >twins.c
compile clang-19 -faddrsig twins.c
profile_of twin1 twin2 >twins.prof
hotcold rename -q -p twins.prof --in-place twins.o
ld.lld-19 --fatal-warnings -e twin1 --icf=safe --print-icf-sections twins.o -o folded >log
expect_match 'removing identical section twins.o:\(\.text\.hot\.twin2\)' log

# Compact relocations, which of these linkers only lld reads.
compile clang-19 -Wa,--crel,--allow-experimental-crel lib.c main.c
expect_match '\.crel\.text' main.o
profile_of main >>b.prof
hotcold rename -q -p b.prof --in-place lib.o main.o
expect_equal "$(code_names main.o)" .text.hot.main
clang-19 --ld-path="$(command -v ld.lld-19)" lib.o main.o -o program
./program
