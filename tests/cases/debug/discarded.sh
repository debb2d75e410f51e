#!/bin/bash
# The DWARF of rewritten code that the linker then discards claims no address, and a linker's index for gdb is true.
# shellcheck disable=SC2154 # link.sh sets linkers
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/blocks.sh
. "$root/tests/helpers/blocks.sh"
need g++ clang++-19 gdb addr2line llvm-dwarfdump-19

cat >shared.h <<'EOF'
extern volatile int sink;
#define A(n) sink = n; sink = n + x; sink = x; sink = 3 * n;
#define B(n) A(n) A(n + 1) A(n + 2) A(n + 3) A(n + 4) A(n + 5) A(n + 6) A(n + 7)
#define C(n) B(n) B(n + 10) B(n + 20) B(n + 30) B(n + 40) B(n + 50) B(n + 60) B(n + 70)
#define F extern "C" __attribute__((noinline))
static inline __attribute__((always_inline)) int scaled(int x)
{
    if (x < 0) { A(1) return 7; }
    return x * sink;
}
F inline int twice(int x)
{
    int y = scaled(x + sink);
    if (y > 99) { A(2) }
    return y + x;
}
EOF
# `unused` is long enough to reach from address 0 to the code of a position-independent program.
cat >collected.cc <<'EOF'
#include "shared.h"
F int unused(int x) { int y = scaled(sink); C(0) C(100) C(200) C(300) return scaled(y); }
F int busy(int x) { return twice(x) + scaled(x); }
EOF
# Without -ffunction-sections, what stays behind in .text has a gap where `lifted` was, and nothing uses it.
cat >remainder.cc <<'EOF'
#include "shared.h"
F int before(int x) { A(3) return x; }
F int lifted(int x) { return twice(x) + scaled(x); }
F int after(int x) { A(4) return x; }
EOF
cat >main.cc <<'EOF'
#include "shared.h"
volatile int sink;
F int busy(int), lifted(int);
int main(int n, char **)
{
    for (int i = 0; i < 1000; i++)
        sink = (twice(n + i) + busy(i) + lifted(i)) < 0;
}
EOF

# phantoms PROGRAM SCOPES: the ranges of such scopes, or of their variables, that lie below the code, though they do not
# start at 0. The program is not position-independent.
phantoms() {
    llvm-dwarfdump-19 --debug-info "$1" | awk -v scopes="^DW_TAG_($2)\$" '
        $2 ~ /^DW_TAG_/ { tag = $2 }
        tag ~ scopes && $1 ~ /^\[0x000000000000/ && $1 !~ /^\[0x0+,/ && substr($1, 2, 18) != substr($2, 1, 18) { print tag, $1, $2 }'
}

# stops PROGRAM FUNCTION
stops() {
    gdb "${gdb_options[@]}" -ex "break $2" -ex run "./$1" >gdb.log 2>&1 || fail "$linked: $(cat gdb.log)"
    expect_match "^Breakpoint 1(\\.[0-9]+)?, .* at .*:[0-9]+\$" gdb.log
}

# lines PROGRAM FUNCTION...: a new gdb for each, so that it has only the index to find the unit by.
lines() {
    local name
    for name in "${@:2}"; do
        gdb "${gdb_options[@]}" -ex "info line *$(address_of "$1" "$name")" "$1" | grep -oE '^(Line [0-9]+ of [^ ]+|No line)'
    done
}

# owners PROGRAM FUNCTION...
owners() {
    local name
    for name in "${@:2}"; do
        addr2line -fie "$1" "$(printf %x "$(address_of "$1" "$name")")" | tail -n 2 | head -n 1
    done | paste -sd' '
}

# by_counts COMMAND...: links ./counted, in which only the functions that ran have moved.
by_counts() {
    hotcold link -q --instrument -- "$@" -o counting
    hotcold record -q -o counts.prof -- ./counting
    hotcold link -q --blocks -p counts.prof -- "$@" -o counted
    expect_equal "$(address_order counted '(busy|lifted)\.cold' | wc -w)" 2
}

objects=(main.o collected.o remainder.o)
for compiler in g++ clang++-19; do
    for version in 4 5; do
        $compiler -O2 -gdwarf-$version -fPIE -ffunction-sections -c collected.cc main.cc
        $compiler -O2 -gdwarf-$version -fPIE -c remainder.cc
        # Where compilers count from a base themselves, their own discarded code has such ranges.
        case $compiler$version in
        g++4) scopes='.*' ;;
        *4) scopes='compile_unit|subprogram|inlined_subroutine|lexical_block' ;;
        *) scopes='compile_unit|subprogram' ;;
        esac
        for linker in "${linkers[@]}"; do
            link=(gcc -fuse-ld="$linker" '-Wl,--gc-sections' "${objects[@]}")
            link_both "${link[@]}" -no-pie
            by_counts "${link[@]}" -no-pie
            for program in shuffled counting counted; do
                # gold keeps the offset within a discarded section, in any link.
                [ "$linker" = gold ] || expect_empty "$(phantoms $program "$scopes")"
            done
            stops shuffled twice
            stops shuffled scaled
            # lldb 19 takes a base address entry for a range.
            [ $version = 5 ] || expect_no_match 'ffffffffffffffff' <(llvm-dwarfdump-19 --debug-ranges counted)
            stops counted lifted

            # addr2line believes a range that starts at 0, as all discarded ones do in DWARF 5 and with gold.
            if [[ $version == 4 && $linker != gold ]]; then
                link_both "${link[@]}" -pie
                expect_equal "$(owners shuffled main busy lifted)" 'main busy lifted'
            fi
        done

        # ld -r makes one object of several units.
        ld -r "${objects[@]}" -o joined.o
        for linker in gold lld mold; do
            for inputs in "${objects[*]}" joined.o; do
                # shellcheck disable=SC2086
                link_both gcc -fuse-ld=$linker -no-pie -Wl,--gdb-index $inputs
                expect_equal "$linked: $(lines shuffled main busy lifted)" "$linked: $(lines plain main busy lifted)"
            done
        done
    done
done

need rustc
cat >library.rs <<'EOF'
use std::hint::black_box;
#[no_mangle]
pub fn unused(values: &[u32]) -> u32 { values.iter().map(|x| black_box(*x) / black_box(3)).sum() }
#[no_mangle]
#[inline(never)]
pub fn busy(x: u32) -> u32 { if black_box(x) > 5 { black_box(x) / black_box(2) } else { black_box(x) + 1 } }
#[no_mangle]
pub extern "C" fn main() -> i32 { busy(black_box(1)) as i32 - 2 }
EOF
echo 'fn main() {}' >empty.rs
rustc --crate-type=staticlib -A warnings empty.rs
versions=(-Cdebuginfo=2)
! rustc -C help | grep -q dwarf-version || versions=(-Cdwarf-version={4,5})
for version in "${versions[@]}"; do
    rustc -O -Cdebuginfo=2 "$version" --crate-type=lib --emit=obj library.rs
    for linker in "${linkers[@]}"; do
        link_both gcc -fuse-ld="$linker" -no-pie -Wl,--gc-sections library.o libempty.a
        expect_match 'rewrote [0-9,]+ functions' stderr
        stops shuffled busy
        [ "$linker" = gold ] || expect_empty "$(phantoms shuffled 'compile_unit|subprogram')"
    done
done
