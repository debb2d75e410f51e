#!/bin/bash
# Order files, linked by lld and gold with the flags that hotcold prints.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need gcc clang-19 ld.lld-19 ld.lld-22 ld.gold

for cc in gcc clang-19; do
    lisp_objects "$cc" "$cc" -O2 -ffunction-sections -fPIC
    for accuracy in '' --accurate; do
        hotcold classify -q -p "$lisp/lisp.prof" $accuracy --format=tsv ./*.o >classes
        expect_status 0 hotcold order -p "$lisp/lisp.prof" $accuracy -o lld.order ./*.o
        for version in 19 22; do
            use_linker lld ld.lld-$version
            link_as_told lld gcc ./*.o -o by-lld
            expect_lisp_runs ./by-lld
            expect_equal "$(class_runs by-lld classes)" "hot neutral cold"
        done
        expect_status 0 hotcold order -p "$lisp/lisp.prof" $accuracy --linker=gold -o gold.order ./*.o
        link_as_told gold gcc ./*.o -o by-gold
        expect_lisp_runs ./by-gold
        expect_equal "$(class_runs by-gold classes)" "hot neutral cold"
        expect_equal "$(hot_order by-gold classes)" "$(hot_order by-lld classes)"
    done
done

# The post-link flow: the binary alone has lost its attributes, and its objects supply them.
gcc ./*.o -o plain
expect_status 0 hotcold order -p "$lisp/lisp.prof" -o post.order plain
expect_match 'plain is linked, which erases' stderr
expect_classes 'apply=hot/profile eval=hot/profile fail=neutral/unsampled' -p "$lisp/lisp.prof" plain
expect_classes 'apply=hot/profile eval=hot/attribute fail=cold/attribute' -p "$lisp/lisp.prof" plain ./*.o
cp stdout classes
expect_status 0 hotcold order -p "$lisp/lisp.prof" -o post.order plain ./*.o
link_as_told lld gcc ./*.o -o again
expect_lisp_runs ./again
expect_equal "$(class_runs again classes)" "hot neutral cold"
expect_error 'plain: this is a linked file.*--linker=lld' hotcold order -p "$lisp/lisp.prof" --linker=gold plain
