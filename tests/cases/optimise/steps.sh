#!/bin/bash
# What a build does after a link is repeated if that can be proved to work. Otherwise the output stays plain.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/optimise.sh"
need xxd

make -s
build() {
    expect_status 0 hotcold optimise --train='./one ./plugin.so && ./two ./plugin.so' -- sh -ec "
        link() { cc app.o table.o work.o \"\$@\"; }
        link -o two
        $1"
    expect_laid_out two
}

build 'link -o one -Wl,-Map=one.map; chmod 510 one; ln one hard; mkdir -p new/bin; cp one new/bin; mv new old
    cp -r old/bin copied; tar cf one.tar one; gzip <one >one.gz; echo head >packed; cat one >>packed; nm -n one | tac >names'
expect_laid_out one
expect_equal "$(stat -c '%a %i' one)" "510 $(stat -c %i hard)"
expect_same one old/bin/one
expect_same one copied/one
expect_same one <(tar xOf one.tar)
expect_same one <(zcat one.gz)
expect_same one <(tail -c +6 packed)
expect_same names <(nm -n one | tac)
expect_match 'main\.cold' one.map
[[ ! -e new && ! -e copied/bin ]]

# A step is repeated with the libraries that the build preloaded, and a map is found where GNU ld puts it.
cc -shared -fPIC -xc - -o ../banner.so <<<'#include <unistd.h>
__attribute__((constructor)) static void start(void) { (void)!write(1, "banner", 6); }'
build "mkdir maps; link -o one -fuse-ld=bfd -Wl,-Map=maps; LD_PRELOAD=$PWD/../banner.so cat one >bannered"
expect_laid_out one
expect_same bannered <(printf banner && cat one)
expect_match 'main\.cold' maps/one.map

# The shell's own part in a file cannot be seen.
build 'link -o one; { cat one; echo tail; } >wrapped'
expect_match 'one: it cannot count.*what the build does to wrapped after the link cannot be repeated' stderr
expect_plain one
expect_same wrapped <(cat one && echo tail)

build 'link -o one; xxd -i one >bytes.c; cc -c bytes.c'
expect_match 'one: it cannot count.*the build compiles bytes.c, which a layout would change' stderr
expect_plain one

# The second link holds the addresses of the first.
# shellcheck disable=SC2016 # for awk
echo '$3 == "main" { print "unsigned long where = 0x" $1 ";" }' >where.awk
build 'cp app.o own.o; cc own.o table.o work.o -o first; nm first | awk -f where.awk >where.c; rm first
    cc own.o table.o work.o where.c -o one'
expect_plain one

build 'cp work.o own.o; cc app.o table.o own.o -o one; cc -O1 -c work.c -o own.o'
expect_match 'one: it cannot count.*own.o was changed after the link' stderr

build 'mkdir gone; cp work.o gone; (cd gone && ar r libw.a work.o && ld -r work.o -o r.o && cc ../app.o ../table.o -L. -lw -o ../one); rm -r gone'
expect_laid_out one
[ ! -e gone ]

build 'hotcold link -q --shuffle-blocks=1 -- cc app.o table.o work.o -o one'
expect_match "runs 'hotcold link' itself" stderr
expect_equal "$(./one ./plugin.so)" "$app_result"
