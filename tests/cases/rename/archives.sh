#!/bin/bash
# Ordinary archives of each flavour keep their members, and an index that GNU ld and gold can use.
source "$(dirname "$0")/../../helpers/renaming.sh"
need gcc ar llvm-ar-19 ld.bfd ld.gold

compile gcc lib.c main.c
mkdir one two
echo 'int first(void) { return 1; }' | compile gcc -xc - -o one/same.o
cp lib.o two/same.o
cp main.o 'a long name, with spaces.o'
printf odd >notes.txt
members=(notes.txt one/same.o two/same.o 'a long name, with spaces.o')

ar qcs gnu.a "${members[@]}"
ar qcsU dated.a "${members[@]}"
SYM64_THRESHOLD=0 llvm-ar-19 qcs sym64.a "${members[@]}"
llvm-ar-19 qcs --format=bsd bsd.a "${members[@]}"
llvm-ar-19 qcs --format=darwin darwin.a "${members[@]}"
SYM64_THRESHOLD=0 llvm-ar-19 qcs --format=darwin darwin64.a "${members[@]}"
ar qcS unindexed.a "${members[@]}"
expect_match /SYM64/ sym64.a
expect_match __.SYMDEF_64 darwin64.a
hotcold rename -q -p b.prof lib.o -o lib.b.o

for archive in gnu.a dated.a sym64.a bsd.a darwin.a darwin64.a unindexed.a; do
    expect_reversible $archive
    expect_equal "$(llvm-ar-19 t $archive.b)" "$(llvm-ar-19 t $archive)"
    expect_equal "$(llvm-nm-19 --print-armap $archive.b 2>/dev/null)" "$(llvm-nm-19 --print-armap $archive 2>/dev/null)"
    llvm-ar-19 xN 2 $archive.b same.o
    expect_same same.o lib.b.o
    llvm-ar-19 xN 1 $archive.b same.o
    expect_same same.o one/same.o
done

# main comes after the member that grew, so only a corrected index finds it.
for link in bfd:gnu.a bfd:sym64.a gold:gnu.a gold:sym64.a; do
    gcc -fuse-ld="${link%:*}" "${link#*:}.b" -o program
    ./program
    expect_equal "$(address_order program 'alpha|beta')" 'beta alpha'
done

hotcold classify -q -p a.prof --format=tsv gnu.a | cut -f5,7 >rows
expect_match $'^first\tgnu.a\\(same.o\\)$' rows
expect_match $'^alpha\tgnu.a\\(same.o\\)$' rows
expect_match $'^main\tgnu.a\\(a long name, with spaces.o\\)$' rows

printf '!<arch>\n' >empty.a
hotcold rename -q -p a.prof --output-dir=out empty.a gnu.a
expect_same out/empty.a empty.a

# A damaged index matters only if it has to be corrected.
cp gnu.a stale.a
poke stale.a 75 '\x01'
expect_error 'stale.a: its symbol index .*run ranlib' hotcold rename -p a.prof stale.a -o never.a
[ ! -e never.a ]
hotcold rename -q --undo stale.a -o copy.a
expect_same copy.a stale.a
