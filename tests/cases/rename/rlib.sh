#!/bin/bash
# A Rust library is renamed, keeps its metadata, and can still be compiled against.
source "$(dirname "$0")/../../helpers/renaming.sh"
need rustc ar

cat >numbers.rs <<'END'
#[no_mangle] #[inline(never)] pub extern "C" fn alpha(x: i32) -> i32 { x * 3 }
#[no_mangle] #[inline(never)] pub extern "C" fn beta(x: i32) -> i32 { x * 5 }
#[no_mangle] #[inline(never)] #[cold] pub extern "C" fn rare(x: i32) -> i32 { x * 7 }
END
echo 'fn main() { assert!(numbers::alpha(1) + numbers::beta(1) + numbers::rare(1) == 15) }' >main.rs
rustc -O -C codegen-units=1 --crate-type=rlib numbers.rs

hotcold classify -q -p a.prof --format=tsv libnumbers.rlib | cut -f1,2,5 >classes
expect_match $'^cold\tattribute\trare$' classes
expect_reversible libnumbers.rlib
expect_same <(ar p libnumbers.rlib lib.rmeta) <(ar p libnumbers.rlib.b lib.rmeta)

mv libnumbers.rlib.b libnumbers.rlib
code_names libnumbers.rlib >names
expect_match '\.text\.hot\.beta' names
rustc --edition=2018 --extern numbers=libnumbers.rlib main.rs
./main
