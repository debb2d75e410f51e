#!/bin/bash
# --startup gathers what ran, in the order of first use, and its constants, by every road that a linker allows.
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"
need gcc jq

{
    echo '#include <stdio.h>'
    echo 'volatile int sink;'
    for i in {1..8}; do
        echo "const int table${i}[2000] = {$i, 2}; const int unread${i}[4000] = {$i};"
        echo "__attribute__((noinline$([ "$i" != 5 ] || echo ', cold'))) void early$i(void) { sink += table${i}[sink & 1]; }"
        echo "void idle$i(void) { sink += unread${i}[sink]; __asm__(\".fill 9000, 1, 0x90\"); }"
    done
    echo '__attribute__((constructor)) void second(void) { puts("b"); }'
    echo '__attribute__((constructor(200))) void first(void) { puts("a"); }'
    echo '__attribute__((noinline)) void busy(void) { sink++; }'
    echo 'int main(int argc, char **argv) { early7(); early2(); early5(); early8(); early1();'
    echo 'for (int i = 1; i < 100000 * (argc - 1); i++) busy(); printf("%d", sink); }'
} >app.c
gcc -O2 -fno-toplevel-reorder -fno-ipa-icf -ffunction-sections -fdata-sections -c app.c
gcc app.o -o plain
hotcold link -q --instrument -- gcc app.o -o counting
hotcold record -q -o start.prof -- ./counting >/dev/null
echo 'busy 100000' >steady.prof
printf '%s\n' first second main early7 early2 early5 early8 early1 >start.txt

# expect_gathered PROGRAM FUNCTION...: nothing else lies between them, nor between the tables that they read.
expect_gathered() {
    expect_same <(./plain) <("./$1")
    expect_match "${*:2}" <(address_order "$1" 'early.|idle.|first|second|main|busy')
    expect_match '^[^t]*(table[12578] ?){5}[^t]*$' <(nm -n "$1" | awk '$3 ~ /^(table|unread)/ { sub(/table[346]/, "unread"); print $3 }' | xargs)
}
order=(first second main early7 early2 early5 early8 early1)

for linker in "${linkers[@]}"; do
    hotcold link -q --check --startup=start.txt -- gcc -fuse-ld="$linker" app.o -o listed
    expect_gathered listed "${order[@]}"
    for blocks in --sort=calls --blocks; do
        hotcold link -q --check $blocks -p steady.prof --startup=start.prof -- gcc -fuse-ld="$linker" app.o -o both
        expect_gathered both busy "${order[@]}"
    done
done

# Constants that the loader relocates are gathered too, and stay protected. It writes to `outside` at every start.
{
    echo '#include <stdio.h>'
    for name in read1 idle1 outside idle2 read2 idle3; do
        echo "const void *const pointers_${name}[1000] = {$([ $name = outside ] && echo '&stdout' || echo "\"$name\"")};"
    done
    echo 'static void twin(void) {} void (*volatile keep)(void) = twin;'
    echo 'int main(int argc, char **argv) { if (argv[1]) *(void *volatile *)pointers_read1 = 0;'
    echo 'return pointers_read1[argc] != pointers_read2[argc]; }'
} >pointers.c
echo 'static void twin(void) {} void (*volatile other)(void) = twin;' >twin.c
gcc -O2 -fPIE -fno-toplevel-reorder -ffunction-sections -fdata-sections -c pointers.c twin.c
for linker in gold lld mold; do
    for list in main 'twin main'; do
        tr ' ' '\n' <<<"$list" >pointers.txt
        hotcold link -q --startup=pointers.txt -- gcc -fuse-ld=$linker -Wl,-z,relro pointers.o twin.o -o relro
        ./relro
        expect_status 139 ./relro write
        [ $linker = gold ] || expect_match '^(idle. )*((read.|outside) ?){3}(idle. ?)*$' <(nm -n relro | sed -n 's/.* pointers_//p' | xargs)
    done
done

hotcold script -q --startup=start.txt app.o -o layout.ld
for linker in bfd lld; do
    gcc -fuse-ld=$linker app.o -Wl,-T,layout.ld -o scripted
    expect_match "${order[*]}" <(address_order scripted 'early.|idle.|first|second|main')
    expect_match 'rodata\.startup' <(readelf -SW scripted)
done
hotcold order -q --linker=lld --startup=start.txt app.o -o order.txt
gcc -fuse-ld=lld app.o -Wl,--symbol-ordering-file=order.txt -o ordered
expect_gathered ordered "${order[@]}"
hotcold order -q --linker=gold --startup=start.txt app.o -o order.txt
gcc -fuse-ld=gold app.o -Wl,--section-ordering-file=order.txt -o ordered
expect_gathered ordered "${order[@]}"
hotcold rename -q --ranked --startup=start.txt app.o -o ranked.o
gcc -fuse-ld=bfd ranked.o -o renamed
expect_gathered renamed "${order[@]}"
hotcold rename -q --undo ranked.o -o restored.o
expect_same app.o restored.o
expect_error 'needs --ranked' hotcold rename --startup=start.txt app.o -o never.o

# Initialisers that ran are gathered without the option, and still run in their order.
printf 'busy 100000\nsecond 1\nfirst 1\n' >all.prof
hotcold link -q -p all.prof -- gcc app.o -o default
expect_match '^busy (first second|second first) ' <(address_order default 'early.|idle.|first|second|busy')
expect_same <(./plain) <(./default)

hotcold audit -q --format=json --startup=start.txt --baseline=plain listed >report.json
expect_equal "$(jq -c '[.startup.functions, .startup.size_4k.fewest, .startup.size_4k.used <= 2, .baseline.startup.size_4k.used >= 4]' report.json)" '[8,1,true,true]'
for format in table html; do
    expect_match 'Start-up touches [12] pages? of 4 KiB' <(hotcold audit -q --format=$format --startup=start.txt listed | xargs -d'\n')
done
