#!/bin/bash
# A Makefile with a tool, a library, a plugin, and steps after its links; then the same from the stored profile.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/optimise.sh"
need clang-19 ld.lld ld.gold mold

cp -r . ../fresh
# A compiler by another name, in a cleared environment.
printf '#!/bin/sh\necho "$*" >>%s/commands.log\nexec /usr/bin/gcc "$@"\n' "$work" >../kompiler
chmod +x ../kompiler
expect_status 0 hotcold optimise --train='dist/app ./plugin.so' --test='./app ./plugin.so' -- \
    env -i PATH=/usr/bin:/bin make -j4 CC="$work/kompiler"
expect_laid_out app libwork.so plugin.so dist/app
expect_plain gen
expect_equal "$(dist/app ./plugin.so)" "$app_result"
expect_equal "$(sha256sum app | cut -c1-64)" "$(cat app.sum)"
strip app -o ../stripped
expect_same ../stripped dist/app
expect_equal "$(wc -l <../commands.log)" 8
expect_empty "$(sort ../commands.log | uniq -d)"
expect_no_match warning stderr
expect_match '\[3/5\] training' stderr
expect_match '^app +[0-9]+ B +1 +[0-9]+ B +1$' stdout
expect_match '^plugin.so ' stdout
expect_match '^Left plain: gen\.$' stdout
expect_match 'already fitted the caches' stdout
[[ ! -e .hotcold-optimise && ! -e plugin.so.new ]]
make -q
make -s install DESTDIR="$work/root"
expect_same app ../root/bin/app

expect_error 'linked nothing.*make clean' hotcold optimise --train=true -- make
expect_laid_out app

cd ../fresh
expect_status 0 hotcold optimize -j1 -p ../project/hotcold.prof -- make CC=gcc
for file in app libwork.so plugin.so dist/app app.sum; do
    expect_same "$file" "../project/$file"
done
[ ! -e hotcold.prof ]

for compiler in gcc clang-19; do
    for linker in bfd gold lld mold; do
        rm -f gen app ./*.so
        expect_status 0 hotcold optimise -o other.prof --train='./app ./plugin.so 10' --train='./app ./plugin.so' -- \
            make -j2 CC=$compiler LDFLAGS="-fuse-ld=$linker -s"
        expect_equal "$(grep -cE '^(app|libwork.so|plugin.so) +[0-9]+ B +1 +[0-9]+ B +1$' stdout)" 3
        ! is_counting app || fail "app counts"
        expect_equal "$(./app ./plugin.so)" "$app_result"
        make -q
    done
done
