#!/bin/bash
# --md5 turns names into GUIDs, and --names-from turns them back.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/profiles.sh"
need gcc clang-19 llvm-profdata-19 objcopy strip

cat >code.c <<'END'
int refill(int);
int table[4];
static int peek(int x) { return x * table[x & 3]; }
int parse(int x) { return peek(refill(x)) + 1; }
END
printf 'parse:9:1\n 1: 4 refill:4\n 1: vtables table:1\n 2: peek:5\n  1: 5\n' >names.prof
expect_text "$(guid parse):9:1\\n 1: 4 $(guid refill):4\\n 1: vtables $(guid table):1\\n 2: $(guid peek):5\\n  1: 5\\n" \
    --md5 names.prof
expect_match 'do not understand GUIDs in text' stderr
cp stdout md5.prof
hotcold convert -q --md5 md5.prof -o again
expect_same again md5.prof
hotcold convert --md5 --to=extbinary names.prof -o md5.binary

expect_named() {
    expect_status 0 hotcold convert "${@/#/--names-from=}" md5.binary
    expect_same stdout names.prof
    expect_match 'named 4 of 4' stderr
}

# peek is inlined away, so only DWARF and the probe descriptions know it.
gcc -O2 -fPIC -c code.c -o plain.o
gcc -O2 -fPIC -g -c code.c -o dwarf.o
clang-19 -O2 -fpseudo-probe-for-profiling -fno-unique-internal-linkage-names -c code.c -o probes.o
clang-19 --target=powerpc-linux-gnu -O2 -g -c code.c -o big-endian.o
strip --strip-debug probes.o
ar rc code.a plain.o dwarf.o
gcc -shared dwarf.o -o code.so
objcopy --only-keep-debug code.so code.debug
objcopy --strip-all --add-gnu-debuglink=code.debug code.so linked.so
for input in dwarf.o probes.o big-endian.o code.a code.so linked.so; do
    expect_named $input
done
expect_named plain.o probes.o

strip code.so
sed "s/peek/$(guid peek)/" names.prof >partly.prof
for input in plain.o code.so; do
    expect_status 0 hotcold convert --names-from=$input md5.prof
    expect_same stdout partly.prof
    expect_match 'named 3 of 4' stderr
done

# A name table holds names or GUIDs. GUIDs serve a compiler, unless names were asked for.
expect_status 0 hotcold convert --to=extbinary partly.prof -o got
expect_same got md5.binary
expect_status 0 hotcold convert --to=extbinary --names-from=plain.o md5.prof -o got
expect_match 'warning: .*will not match the GUIDs' stderr
hotcold convert -q got -o again
expect_same again partly.prof

# The profiled build had other suffixes.
echo 'int f(void) __asm__("f.llvm.7"); int f(void) { return 0; } int g(void) { return 1; }' | gcc -c -xc - -o suffixes.o
printf 'f:2:1\ng.part.0:1:1\n' >suffixes.prof
expect_status 0 hotcold convert --md5 suffixes.prof -o hashed
expect_no_match warning stderr
expect_text 'f:2:1\ng.part.0:1:1\n' --names-from=suffixes.o hashed
printf 'f.llvm.111:2:1\n' | expect_status 0 hotcold convert --md5 -
expect_match 'warning: .*f\.llvm\.111' stderr

# A name that text would misread.
printf '<heap>:1:1\n' | hotcold convert --to=extbinary - -o odd
patch_byte odd "$(grep -abo '<heap' odd | cut -d: -f1)" 35
expect_text "$(guid '#heap>'):1:1\\n" odd
expect_match 'warning: .*written as GUIDs: #heap>' stderr

expect_status 0 hotcold convert --names-from=suffixes.o md5.prof
expect_match 'warning: .*names none of its 4 GUIDs' stderr
expect_error 'names.prof: not an ELF file' hotcold convert --names-from=names.prof md5.prof
printf '0123456789abcdef\x40short' >entry
objcopy --add-section .pseudo_probe_desc=entry plain.o cut.o
expect_error 'cut.o: section .*pseudo_probe_desc.*cut short' hotcold convert --names-from=cut.o md5.prof
