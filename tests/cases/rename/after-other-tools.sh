#!/bin/bash
# After ld -r, strip or objcopy the original names still come back.
source "$(dirname "$0")/../../helpers/renaming.sh"
need gcc clang-19 ld.bfd ld.gold ld.lld-19 mold strip objcopy llvm-strip-19

sorted() {
    tr ' ' '\n' <<<"$1" | grep -v main | sort | paste -sd' '
}

# expect_names_return FILE OTHER-OBJECT...
expect_names_return() {
    hotcold rename -q --undo "$1" -o undone.o
    expect_equal "$1: $(sorted "$(code_names undone.o)")" "$1: $(sorted "$names_at_first")"
    expect_no_match HCUNDO <(readelf -p .hotcold.undo undone.o 2>&1)
    hotcold rename -q -p a.prof "$1" -o again.o
    expect_equal "$1: $(sorted "$(code_names again.o)")" "$1: $(sorted "$names_after_a")"
    hotcold rename -q --undo again.o -o undone-again.o
    expect_same undone-again.o undone.o
    gcc again.o "${@:2}" -o program
    ./program
}

compile gcc -g lib.c main.c
profile_of main >main.prof
hotcold rename -q -p b.prof -p main.prof --in-place lib.o main.o

for linker in ld.bfd ld.gold ld.lld-19 mold; do
    $linker -r lib.o main.o -o $linker.o
    expect_names_return $linker.o
    expect_match '\.text\.startup\.main' <(code_names undone.o)
done

strip -g lib.o -o strip.o
strip --strip-unneeded lib.o -o unneeded.o
llvm-strip-19 -g lib.o -o llvm-strip.o
objcopy --add-section .extra=a.prof lib.o objcopy.o
for object in strip.o unneeded.o llvm-strip.o objcopy.o; do
    expect_names_return $object main.o
done

# Many sections of one name, most of which were never renamed.
compile clang-19 -g -fno-unique-section-names lib.c -o namesakes.o
hotcold rename -q -p b.prof namesakes.o -o renamed.o
llvm-strip-19 -g namesakes.o renamed.o
hotcold rename -q --undo --in-place renamed.o
expect_same <(hotcold classify -q -p a.prof --format=tsv - <renamed.o) \
    <(hotcold classify -q -p a.prof --format=tsv - <namesakes.o)
