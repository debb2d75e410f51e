#!/bin/bash
# Objects and archives of both word sizes and byte orders, with REL and RELA.
source "$(dirname "$0")/../../helpers/renaming.sh"
need clang-19 llvm-ar-19 ld.lld-19 mold

for target in i386-linux-gnu x86_64-linux-gnux32 thumbv7-linux-gnueabihf armebv7-linux-gnueabihf aarch64_be-linux-gnu \
    riscv32-linux-gnu powerpc-linux-gnu mips64el-linux-gnuabi64 s390x-linux-gnu; do
    compile clang-19 --target=$target -w -fno-pic lib.c main.c
    expect_reversible lib.o
    expect_equal "$target $(code_names lib.o.b)" "$target $names_after_b"
    expect_only_names_differ lib.o lib.o.b

    rm -f lib.a
    llvm-ar-19 rc lib.a lib.o main.o
    hotcold rename -q -p a.prof --in-place lib.a
    ld.lld-19 -e main --defsym=__aeabi_unwind_cpp_pr0=0 --defsym=__aeabi_unwind_cpp_pr1=0 \
        -z keep-text-section-prefix lib.a -o program
    expect_equal "$(address_order program 'alpha|beta|rare|marked')" 'beta alpha marked rare'
    hotcold classify -q -p b.prof --format=tsv program | cut -f1,5 >classes
    expect_match $'^hot\tbeta$' classes
done

# In this ABI, symbols name descriptors rather than code.
compile clang-19 --target=powerpc64-linux-gnu -mabi=elfv1 lib.c
expect_match '\.opd' lib.o
expect_reversible lib.o
expect_equal "$(code_names lib.o.b)" "$names_after_b"
mold -m elf64ppc -e alpha lib.o.b -o program
hotcold classify -q -p b.prof --format=tsv program | cut -f1,5 >classes
expect_match $'^hot\tbeta$' classes
