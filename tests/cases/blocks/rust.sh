#!/bin/bash
# Rust panics unwind through shuffled code, the standard library's included, and rustc's DWARF stays true.
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/blocks.sh
. "$root/tests/helpers/blocks.sh"
need rustc

cat >panics.rs <<'EOF'
use std::hint::black_box;
struct Guard(u32);
impl Drop for Guard {
    fn drop(&mut self) { println!("drop {}", self.0); }
}
#[no_mangle]
#[inline(never)]
pub fn may_panic(x: u32) -> u32 {
    let _outer = Guard(x);
    let sum = match x % 6 {
        0 => black_box(x) + 1,
        1 => { let _inner = Guard(100); [1, 2, 3][black_box(x as usize)] }
        2 => black_box(x) * 7,
        3 => { let _inner = Guard(200); 10 / black_box(x / 4) }
        4 => panic!("asked for {}", x),
        _ => may_panic(x / 2),
    };
    if sum % 2 == 1 { black_box(Guard(sum)); }
    sum
}
#[no_mangle]
pub extern "C" fn main() -> i32 {
    std::panic::set_hook(Box::new(|_| {}));
    for x in 0..24 {
        println!("{:?}", std::panic::catch_unwind(|| may_panic(x)).ok());
    }
    0
}
EOF
rustc -O --crate-type=staticlib panics.rs
for linker in bfd lld; do
    same_results gcc -fuse-ld=$linker -Wl,--gc-sections libpanics.a
    expect_rewritten may_panic rust_eh_personality
    expect_match '^None$' shuffled.out
done

checker=$build_dir/tests/debug_checker
need "$checker"
for level in 0 3; do
    rustc -g -Copt-level=$level --crate-type=staticlib --emit=obj panics.rs -o panics.o
    "$checker" panics.o 1
    expect_status 1 "$checker" panics.o 1 stale
done
