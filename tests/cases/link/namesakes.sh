#!/bin/bash
# Where names cannot single a section out, every linker still gives the same layout.
# shellcheck source=../../helpers/harness.sh
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"

unit() {
    cat >"$1/unit.c" <<EOF
static __attribute__((noipa$2)) int helper(int x) { return x * $3; }
__attribute__((noipa)) int before_$1(int x) { return x + $3; }
__attribute__((noipa)) int call_$1(int x) { return helper(x) + before_$1(x); }
EOF
    gcc -O2 -ffunction-sections -c "$1/unit.c" -o "$1/unit.o"
}
mkdir a b c
unit a ,hot 3
unit b ,cold 500
unit c '' 70000
echo 'int call_a(int), call_b(int), call_c(int); int main(void) { return call_a(0) + call_b(0) + call_c(0) != 70503; }' >main.c
gcc -O2 -c main.c
ar qc libunits.a b/unit.o c/unit.o
profile call_a:9000 call_c:8000 >units.prof

# Names each helper after the factor in it.
layout() {
    objdump -d "$1" | awk '/>:$/ { name = $2 } /^0/ && name ~ /call_|before_/ { print name }
        name == "<helper>:" && /ret/ { print factor; name = "" }
        /0x1f4/ { factor = "cold" } /0x11170/ { factor = "neutral" } /lea.*rdi,2/ { factor = "hot" }' | tr -d '<>:'
}
orders=()
for linker in "${linkers[@]}"; do
    wrapped -p units.prof -- gcc -fuse-ld="$linker" main.o a/unit.o -L. -lunits -o "$linker"
    "./$linker"
    layout "$linker" >"$linker.txt"
    expect_equal "$(grep -v call_b "$linker.txt" | tail -n 1)" cold
    expect_equal "$(sed -E 's/^(hot|call_[ac])$/HOT/' "$linker.txt" | uniq -c | awk '$2 == "HOT" { print $1 }')" 3
    orders+=("$(grep -E 'hot|call_[ac]' "$linker.txt")")
done
expect_all_equal "${orders[@]}"

# Without -ffunction-sections every object has a section called .text, and it moves whole.
small_objects gcc
profile hot_b:9000 hot_c:8000 >whole.prof
for linker in "${linkers[@]}"; do
    wrapped -p whole.prof -- gcc -fuse-ld="$linker" main.o one.o two.o -o whole
    [ "$linker" = lld ] || expect_match 'renamed copies' stderr
    expect_match 'compile with -ffunction-sections' stderr
    ./whole
    expect_together whole 'hot_[bc]' 'hot_a'
done

# Names that an earlier `hotcold rename` gave are not this profile's.
small_objects gcc -ffunction-sections
profile idle_a:9000 idle_b:9000 >stale.prof
hotcold rename -q --ranked --in-place -p stale.prof main.o one.o two.o
for linker in "${linkers[@]}"; do
    wrapped -p small.prof -- gcc -fuse-ld="$linker" main.o one.o two.o -o renamed
    expect_small_layout "$linker" renamed
done
