#!/bin/bash
# Past each limit in docs/limits.md the refusal names it, and needs little memory.
source "$(dirname "$0")/../../helpers/renaming.sh"
need gcc ar as gzip

compile gcc lib.c

# A sanitizer's shadow memory does not fit under a limit on address space.
capped() (
    grep -aq __sanitizer "$build_dir/hotcold" || ulimit -v $((400 << 10))
    hotcold "$@"
)
refused() {
    expect_error "$1" capped classify -p a.prof lib.o "$2"
    expect_no_match 'out of memory' stderr
}

echo @loop >loop
refused 'loop: response files nest past the limit of 32' @loop
for level in {1..20}; do
    echo "@fan$((level + 1)) @fan$((level + 1))" >"fan$level"
done
touch fan21
refused 'past the limit of 65536 response files' @fan1
head -c 1M /dev/zero | tr '\0' ' ' >fan21
refused 'past the limit of 128 MiB of response files' @fan1
printf 'a %.0s' {1..5000} >fan21
refused 'past the limit of 2097152 words' @fan1

head -c 10M /dev/zero | gzip -9 >part.gz
for _ in {1..100}; do cat part.gz; done >bomb.gz
refused 'bomb.gz: gzip: .*limit of 500 times' --rules=bomb.gz
refused '/dev/zero: cannot read: File too large' /dev/zero

name=$(head -c $(((1 << 20) + 1)) /dev/zero | tr '\0' x)
printf '.globl %s\n%s: nop\n' "$name" "$name" | as -o long-symbol.o
refused 'long-symbol.o: symbol [0-9]+: its name is longer than the limit of 1 MiB' long-symbol.o
printf '.section .text.%s,"ax"\nnop\n' "$name" | as -o long-section.o
refused 'long-section.o: section [0-9]+: its name is longer than the limit of 1 MiB' long-section.o

# Many symbols that all point at one long name.
{
    printf '.globl %s\n' "${name:0:500000}"
    printf '.globl s%d\n' {1..200}
} | as -o overlapping.o
read -r _ table _ < <(section_headers overlapping.o | grep ' SYMTAB ')
head -c $((16#$table + 48)) overlapping.o | tail -c 24 >symbol
for _ in {1..200}; do echo symbol; done | xargs cat >symbols
dd if=symbols of=overlapping.o bs=1 seek=$((16#$table + 24)) conv=notrunc status=none
refused "overlapping.o: symbol [0-9]+: .*limit of 16 times the file's size" overlapping.o

# Counts and sizes that the file has no room for.
cp lib.o counted.o
poke counted.o 60 '\xfe\xfe'
refused 'counted.o: the section table lies outside the file' counted.o
ar rc huge.a lib.o
poke huge.a 56 9999999999
refused 'huge.a: member at offset 8: it runs past the end' huge.a

cp lib.o member.o
ar rcT thin.a member.o
cp thin.a member.o
refused 'thin.a: its member member.o is a whole archive, which nests past the limit' thin.a
rm member.o
mkfifo member.o
refused 'thin.a: .*member.o: not a regular file' thin.a
