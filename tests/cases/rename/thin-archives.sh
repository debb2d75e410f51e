#!/bin/bash
# In place, a thin archive's members are rewritten; otherwise it becomes an ordinary archive.
source "$(dirname "$0")/../../helpers/renaming.sh"
need gcc ar llvm-ar-19 ld.bfd

mkdir objects libs
compile gcc lib.c -o objects/lib.o
compile gcc main.c -o objects/main.o
cp objects/lib.o original.o
ar rcT libs/gnu.a objects/lib.o objects/main.o
llvm-ar-19 rcT libs/llvm.a objects/lib.o "$PWD/objects/main.o"
ar rc inner.a objects/lib.o
ar rcT libs/nested.a inner.a objects/main.o

expect_links() {
    gcc -fuse-ld=bfd "$1" -o program
    ./program
    expect_equal "$(address_order program 'alpha|beta')" 'beta alpha'
}

hotcold rename -q -p b.prof --output-dir=out libs/*.a
expect_same objects/lib.o original.o
mv objects hidden
for archive in out/{gnu,llvm,nested}.a; do
    expect_equal "$(ar t "$archive" | paste -sd' ')" 'lib.o main.o'
    expect_links "$archive"
done
expect_error 'libs/gnu.a: .*needs its member libs/../objects/lib.o: No such file' hotcold classify -p a.prof libs/gnu.a
mv hidden objects

for archive in libs/{gnu,llvm}.a; do
    cp "$archive" before.a
    # A member that is also given by itself is still one object.
    hotcold rename -q -p b.prof --in-place "$archive" objects/lib.o
    expect_equal "$(head -c 7 "$archive")" '!<thin>'
    expect_equal "$(code_names objects/lib.o)" "$names_after_b"
    expect_links "$archive"
    hotcold rename -q --undo --in-place "$archive"
    expect_same objects/lib.o original.o
    expect_same "$archive" before.a
done

expect_error 'nested.a: refers into the archive .*inner.a' hotcold rename -p a.prof --in-place libs/gnu.a libs/nested.a
expect_same objects/lib.o original.o
expect_no_temporaries
