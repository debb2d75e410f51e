#!/bin/bash
# Cross compilers, with 32-bit and big-endian targets.
# shellcheck source=../../helpers/harness.sh
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"

# cross TRIPLE QEMU LINKER...
cross() {
    local linker
    need "$1-gcc" "qemu-$2"
    small_objects "$1-gcc" -ffunction-sections
    for linker in "${@:3}"; do
        [ ! -e "linkers/ld.$linker" ] || ln -sf "ld.$linker" "linkers/$1-ld.$linker"
        wrapped -p small.prof --align=64K -- "$1-gcc" -B linkers/ -fuse-ld="$linker" main.o one.o two.o -o "$2-$linker"
        expect_small_layout "$linker" "$2-$linker" "qemu-$2" -L "/usr/$1"
        expect_equal $(($(address_of "$2-$linker" __hot_end) % 65536)) 0
    done
}
use_linker mold mold
cross aarch64-linux-gnu aarch64 bfd gold lld mold
cross arm-linux-gnueabihf arm bfd gold lld mold
cross s390x-linux-gnu s390x bfd mold
cross riscv64-linux-gnu riscv64 bfd lld
