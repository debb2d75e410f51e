#!/bin/bash
# Objects and rlibs from rustc.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need rustc
need gcc jq

cat >calc.rs <<'EOF'
#![no_std]
#[inline(never)] pub fn busy_a(x: u32) -> u32 { x.wrapping_mul(3) }
#[inline(never)] pub fn idle_a(x: u32) -> u32 { x.wrapping_mul(5) }
#[inline(never)] #[cold] pub fn rare_a(x: u32) -> u32 { x.wrapping_mul(7) }
#[inline(never)] pub fn busy_b(x: u32) -> u32 { x.wrapping_mul(9) }
#[inline(never)] pub fn idle_b(x: u32) -> u32 { x.wrapping_mul(11) }
#[inline(never)] pub fn rare_b(x: u32) -> u32 { x.wrapping_mul(13) }
#[no_mangle] pub extern "C" fn entry(x: u32) -> u32 { busy_a(x) ^ idle_a(x) ^ rare_a(x) ^ busy_b(x) ^ idle_b(x) ^ rare_b(x) }
EOF
rustc -O -C panic=abort -C codegen-units=1 --crate-type=rlib calc.rs
echo 'unsigned entry(unsigned); int main(void) { return entry(0); }' | gcc -xc -c - -o main.o
readelf -sW libcalc.rlib | awk '$4 == "FUNC" && /busy_/ { print $8 ":100:100\n 1: 100" }' >p
echo 'cold calc*::rare_b*' >rules

expect_status 0 hotcold classify -p p --rules=rules libcalc.rlib
expect_match '^hot +profile .* calc[^ ]*::busy_a[^ ]* +libcalc.rlib\(' stdout
expect_match '^cold +attribute .*::rare_a' stdout
check() {
    expect_together "$1" '.*busy_.*' '.*(idle|rare)_.*'
    expect_together "$1" '.*rare_.*' '.*(idle|busy)_.*'
}
inputs=(main.o libcalc.rlib)
in_every_layout check gcc -p p --rules=rules
