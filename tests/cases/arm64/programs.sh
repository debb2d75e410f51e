#!/bin/bash
# Compiled code on AArch64: tables, reach, exclusives, TLS, exceptions, BTI and signing, with every linker.
# shellcheck disable=SC2034,SC2154,SC2086 # the helpers share variables, and $clang is two words
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/arm64.sh
. "$root/tests/helpers/arm64.sh"

# try NAME 'CC FLAG...' 'LINK-FLAG...' LINKER...
try() {
    local linker
    program_objects "arm-$1" arm64/traps.c -- $2
    for linker in "${@:4}"; do
        same_on_arm $cc -fuse-ld="$linker" $3 traps.o
        expect_rewritten {byte,half,word,spilled}_table hoisted_tables holds_scratch tail_call thread_local_and_got
        # The outliner moves a part of its dispatch to another function.
        [[ $1 == *outlined ]] || expect_rewritten anchored_labels
    done
}

try gcc "$cc -O2 -fPIC -mno-outline-atomics" -pie "${linkers[@]}"
expect_rewritten exclusive
expect_equal "$(objdump -d plain | grep -cE 'sxt[bhw] #2')" 7
expect_equal "$(objdump -d shuffled | grep -cE 'sxt[bhw] #2' || true)" 0
spare=yes try clang "$clang -O2 -fPIC -mno-outline-atomics -ffunction-sections" '-pie -Wl,--gc-sections' lld bfd
try clang-plain "$clang -O0 -fno-pie" -no-pie gold
try clang-outlined "$clang -Oz -fno-pie -moutline" -no-pie mold
try gcc-old-tls "$cc -Os -fPIC -mtls-dialect=trad" -pie bfd

# QEMU enforces BTI where the output asks for it, and a wrong signature faults.
cat >start.c <<'END'
__asm__(".text\n.globl _start\n_start: hint #34\nmov x5, x0\nldr x1, [sp]\nadd x2, sp, #8\nmov x6, sp\nadrp x0, main\n"
        "add x0, x0, :lo12:main\nmov x3, #0\nmov x4, #0\nbl __libc_start_main");
END
for compiler in $cc "$clang"; do
    flags='-O2 -fPIE -mno-outline-atomics -mbranch-protection=bti+pac-ret+leaf+b-key'
    $compiler $flags -c start.c
    try "protected-${compiler%% *}" "$compiler $flags" '-pie -nostartfiles start.o -Wl,-z,now' lld
    for program in shuffled counting fast; do
        expect_match 'feature: BTI' <(readelf -n $program)
    done
done

program_objects arm-flow flow.c -- $cc -O2 -fPIE
same_on_arm $cc -static flow.o
expect_rewritten neighbour tail_jumps computed_goto never_returns sets_jump thread_locals __vfprintf_internal
expect_kept label_differences

# The unwinder must know at each call whether the return address is signed.
for compiler in $cxx "$clang"; do
    program_objects "arm-thrown-${compiler%% *}" catcher.cc thrower.cc -- $compiler -O2 -fPIE -std=c++14 -w -mbranch-protection=standard
    for linker in bfd lld; do
        same_on_arm $cxx -fuse-ld=$linker catcher.o thrower.o -pthread
    done
done

# A library, with each size of page.
program_objects arm-gcc arm64/traps.c -- $cc -O2 -fPIC -mno-outline-atomics
for page in 4096 16384 65536; do
    linked="a library with pages of $page"
    emulator=(qemu-aarch64 -p "$page")
    library=("$cc" -shared -fuse-ld="${linkers[page / 16384 % 3]}" "-Wl,-z,max-page-size=$page" traps.o -o libtraps.so)
    "${library[@]}"
    $cc ./libtraps.so -o loader
    emulated plain ./loader
    hotcold link -q --check --instrument -- "${library[@]}"
    HOTCOLD_COUNTS=counts$page emulated counting ./loader
    hotcold record -q --from=counts$page -o library.prof
    hotcold link -q --check --blocks -p library.prof -- "${library[@]}"
    emulated fast ./loader
    expect_match ' word_table.cold$|hoisted_tables.cold$' <(nm libtraps.so)
done
