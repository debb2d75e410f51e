#!/bin/bash
# A file of the wrong kind, or a damaged one, gets a message that says what it is and what to do.
source "$(dirname "$0")/../../helpers/renaming.sh"
need gcc ar strip

compile gcc lib.c main.c
ar rc lib.a lib.o main.o
gcc lib.o main.o -o program
refused() {
    expect_error "^hotcold: error: $1" hotcold classify -p a.prof "${@:2}"
}

expect_error 'lib.o: .*swapped' hotcold classify -p lib.o a.prof
expect_match 'a.prof: .*give it with -p' stderr
expect_error 'lib.a: .*swapped' hotcold rename -p lib.a --in-place lib.o
expect_error 'lib.o: holds binary data, but a rules file is text' hotcold classify -p a.prof --rules=lib.o lib.o
expect_error 'lib.o: holds binary data, but a response file is text' hotcold classify -p a.prof @lib.o
echo lib.o >list
refused 'list: .*as @FILE' list

printf '/* GNU ld script */\nGROUP ( libm-2.36.a libmvec.a )\n' >libm.a
refused 'libm.a: this is a linker script' libm.a
printf '\xcf\xfa\xed\xfe\x07\0\0\x01' >mach.o
refused 'mach.o: .*Mach-O' mach.o
gzip -k lib.a
refused 'lib.a.gz: .*compressed' lib.a.gz
touch empty.o
refused 'empty.o: the file is empty' empty.o
refused '\.: cannot read: Is a directory' .
refused 'absent.o: cannot read: No such file' absent.o empty.o
expect_match 'empty.o' stderr

strip program -o stripped
refused 'stripped: has no symbol table' stripped
expect_error 'program: this is a linked file' hotcold rename -p a.prof --in-place program
cp lib.o core
poke core 16 '\x04'
refused 'core: .*not an object, executable or shared library' core

for file in lib.o lib.a program; do
    size=$(stat -c %s $file)
    for length in 20 70 $((size / 3)) $((size - 2)); do
        head -c "$length" $file >part
        refused 'part: .*truncated' part
    done
done
cp lib.a member.a
poke member.a $(($(offset_of ELF member.a) + 42)) '\x7f'
refused 'member.a\(lib.o\): .*corrupt' member.a
cp lib.a header.a
poke header.a 57 x
refused 'header.a: member at offset 8: its header is corrupt' header.a
