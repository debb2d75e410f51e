#!/bin/bash
# The AArch64 decoder agrees with llvm-objdump on random words and on the C library. FILES names others.
# shellcheck disable=SC2034,SC2154,SC2086 # the helpers share variables, and $clang is two words
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/arm64.sh
. "$root/tests/helpers/arm64.sh"
need llvm-objdump-22

decoder=$build_dir/tests/decoder
"$decoder" --random "${WORDS:-150000}" | assemble random.o
for file in random.o ${FILES:-/usr/aarch64-linux-gnu/lib/libc.so.6}; do
    llvm-objdump-22 -d --mattr=+all -M no-aliases "$file" | "$decoder" --compare >stdout || fail "$file: $(head -n 30 stdout)"
    expect_match '^[0-9]{5,} agree$' stdout
done
