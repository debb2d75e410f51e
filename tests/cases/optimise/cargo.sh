#!/bin/bash
# cargo, with a build script and LTO. Its next build finds nothing to do, and keeps the layout.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/optimise.sh"
need cargo

mkdir -p rust/src && cd rust
printf '[package]\nname = "sums"\nversion = "1.0.0"\nedition = "2021"\nexclude = ["std*"]\n[profile.release]\nlto = true\n' >Cargo.toml
echo 'fn main() { println!("cargo:rustc-env=LIMIT=1000"); }' >build.rs
echo 'fn main() { println!("{}", (1..=env!("LIMIT").parse::<u64>().unwrap()).sum::<u64>()); }' >src/main.rs
expect_status 0 hotcold optimise --train=target/release/sums -- cargo build --release --offline
expect_equal "$(grep -c Compiling stderr)" 1
expect_no_match 'warning|build.script' stderr
expect_match '^target/release/sums ' stdout
expect_no_match 'Left plain' stdout
expect_status 0 cargo build --release --offline
expect_no_match Compiling stderr
expect_laid_out target/release/sums
expect_equal "$(target/release/sums)" 500500
cp target/release/sums first

rm -r target
expect_status 0 hotcold optimise -p hotcold.prof -- cargo build --release --offline
expect_same first target/release/sums
