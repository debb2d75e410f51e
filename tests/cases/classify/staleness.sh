#!/bin/bash
# A stale profile fails --min-match and a fresh one passes, with or without DWARF, for each file of a project.
. "$(dirname "$0")/../../helpers/harness.sh"
need gcc valgrind llvm-profdata-22

cat >app.c <<'END'
volatile unsigned sink;
void in_library(void);
static inline void folded(int i) { sink += i * 7; }
__attribute__((noinline)) void heavy(void) { for (int i = 0; i < 50000; i++) folded(i); }
__attribute__((noinline)) void light(void) { for (int i = 0; i < 20000; i++) sink ^= i; }
int main(void) { heavy(); light(); in_library(); return 0; }
END
echo 'volatile int total; void in_library(void) { for (int i = 0; i < 90000; i++) total++; }' >library.c
echo 'int unrelated(void) { return 1; } int main(void) { return 0; }' >other.c
flags=(-O1 -fPIC -ffunction-sections -fno-omit-frame-pointer)

for debug in -g0 -gdwarf-4; do
    gcc "${flags[@]}" $debug -c app.c library.c other.c
    gcc "${flags[@]}" $debug -Dheavy=renamed -c app.c -o stale.o
    gcc -shared library.o -o libwork.so
    link=(-L. -lwork "-Wl,-rpath,$PWD")
    gcc app.o "${link[@]}" -o app
    hotcold record -q --with=callgrind -o text.prof -- ./app
    hotcold convert -q --to=extbinary --md5 text.prof -o md5.prof
    for profile in text.prof md5.prof; do
        llvm-profdata-22 show --sample $profile >/dev/null
        expect_status 0 hotcold link -q --min-match=99 -p $profile -- gcc app.o "${link[@]}" -o fresh
        expect_no_match . stderr
        expect_status 0 hotcold link -q --min-match=99 -p $profile -- gcc -shared library.o -o fresh.so
        expect_no_match . stderr
        expect_status 0 hotcold audit -q --min-match=99 -p $profile fresh
        expect_status 1 hotcold link -q --min-match=90 -p $profile -- gcc stale.o "${link[@]}" -o stale
    done
    expect_status 1 hotcold order -q --min-match=90 -p text.prof stale.o
    expect_match 'heaviest that are missing: .*heavy|folded' stderr
    expect_status 0 hotcold link -q -p text.prof -- gcc stale.o "${link[@]}" -o stale
    expect_match 'warning: text.prof: .* the profile is stale' stderr
    expect_match '^Stale profile' <(hotcold audit -q -p text.prof stale)
done

# Any two programs share main.
expect_error 'another program' hotcold order -p text.prof other.o
expect_error 'another program' hotcold rename --ranked -p text.prof other.o -o never.o

# Totals alone still tell hot from cold.
printf 'heavy:5000000:0\nlight:2:0\n' >totals.prof
expect_equal "$(hotcold classify -q --format=tsv -p totals.prof app.o | awk '$1 == "hot" { print $5 }')" heavy

# A compiler's prefixes, in objects that have lost every other trace of PGO.
for i in {1..120}; do echo "__attribute__((hot)) int marked$i(int x) { return x * $i; }"; done | gcc -O2 -xc -c - -o marked.o
expect_status 0 hotcold classify -q -p totals.prof app.o marked.o
expect_match 'warning: 120 functions .*--ignore-attributes' stderr

# Linking again cannot part functions that share a section.
for i in {1..12}; do
    echo "int hot$i(int x) { return x * $i; } void pad$i(void) { __asm__(\".fill 9000, 1, 0x90\"); }" | gcc -O1 -xc -c - -o "shared$i.o"
    echo "hot$i 1000"
done >shared.prof
hotcold link -q -p shared.prof -- gcc other.o shared*.o -o spread
expect_status 1 hotcold audit -q --check -p shared.prof spread shared*.o
expect_match 'share their sections.*-ffunction-sections' stderr
expect_status 1 hotcold audit -q --check -p shared.prof spread
expect_no_match 'link it again' stderr

# No cell starts a formula, or holds a control character.
as -o odd.o <<<$'.globl "=1\\r\e"\n.type "=1\\r\e",@function\n"=1\\r\e": ret'
expect_match '^\\x3d1.*\\x1b$' <(hotcold classify -q --format=tsv -p totals.prof odd.o app.o | cut -f5)
