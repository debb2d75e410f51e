#!/bin/bash
# LTO objects of each kind are named, with a remedy, and never harmed.
source "$(dirname "$0")/../../helpers/renaming.sh"
need gcc clang-19 llvm-ar-19

compile clang-19 -flto lib.c -o bitcode.o
compile clang-19 -flto=thin lib.c -o thin-bitcode.o
compile gcc -flto lib.c -o slim.o
compile gcc -flto -ffat-lto-objects lib.c -o gcc-fat.o
compile clang-19 -flto -ffat-lto-objects lib.c -o clang-fat.o
compile gcc lib.c main.c

for object in bitcode.o thin-bitcode.o slim.o; do
    expect_status 0 hotcold rename -q -p a.prof $object -o out.o
    expect_match "warning: $object: LTO objects hold no code.*hotcold link" stderr
    expect_same out.o $object
done

for object in gcc-fat.o clang-fat.o; do
    expect_status 0 hotcold rename -q -p b.prof $object -o out.o
    expect_match "warning: $object: fat LTO.*-fno-lto" stderr
    gcc -fno-lto out.o main.o -o program
    expect_equal "$(address_order program 'alpha|beta')" 'beta alpha'
    hotcold rename -q --undo --in-place out.o
    expect_same out.o $object
done

llvm-ar-19 rc mixed.a lib.o bitcode.o
expect_status 0 hotcold rename -q -p b.prof --in-place mixed.a
expect_match 'warning: mixed.a\(bitcode.o\): LTO' stderr
expect_same <(llvm-ar-19 p mixed.a bitcode.o) bitcode.o
llvm-ar-19 p mixed.a lib.o >out.o
expect_equal "$(code_names out.o)" "$names_after_b"
