#!/bin/bash
# examples/cargo, and a profile that outlives Rust's hashes in both manglings.
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"
cargo --version >/dev/null 2>&1 || missing cargo
export CARGO_NET_OFFLINE=true
copy_example cargo

for mangling in '' -Csymbol-mangling-version=v0; do
    export RUSTFLAGS=$mangling
    rm -rf target
    ./build "$root/README.md" >recorded.out 2>build.log || fail "$(cat build.log)"
    expect_match 'words-.*checked by address' target/hotcold.log
    expect_no_match 'warning|build_script' target/hotcold.log
    expect_same <(head -n 10 recorded.out) <(target/release/words "$root/README.md")

    sed -i "s/^version = .*/version = \"0.2.${#mangling}\"/" Cargo.toml
    CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=hotcold-cc HOTCOLD_OPTIONS='-q -p words.prof --min-match=95 --log=new.log' \
        cargo build -q --release
    expect_match 'matched by path alone' new.log
    rm new.log
done
