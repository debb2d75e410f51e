#!/bin/bash
# Paths with spaces, quotes, globs, newlines and non-ASCII text, directly and in response files.
source "$(dirname "$0")/../../helpers/renaming.sh"
need gcc ar

compile gcc lib.c
hotcold rename -q -p a.prof lib.o -o wanted.o

for name in 'two words' "it's" '"quoted"' 'größe 热' $'tab\tand\nnewline' 'back\slash' '*?[a]' "\$(touch run)%s%n" $'\xff\xfe'; do
    mkdir "$name"
    cp lib.o "$name/$name.o"
    cp a.prof "$name/$name.prof"
    hotcold rename -q -p "$name/$name.prof" --output-dir="$name/$name" "$name/$name.o"
    expect_same "$name/$name/$name.o" wanted.o

    quoted=${name//\\/\\\\}
    quoted=${quoted//\"/\\\"}
    printf '"%s/%s.o"\n' "$quoted" "$quoted" >"$name/$name.rsp"
    hotcold rename -q -p a.prof --in-place "@$name/$name.rsp"
    expect_same "$name/$name.o" wanted.o
done
[ ! -e run ]

hotcold classify -q -p a.prof --format=tsv tab*/*.o | cut -f7 | sed -n 2p >input
expect_equal "$(cat input)" 'tab\tand\nnewline/tab\tand\nnewline.o'
expect_error '\\x1b\[2J.o: cannot read' hotcold classify -p a.prof $'\e[2J.o'

# Names that look like something else, and the longest that there can be.
long=$(printf '%0253d.o' 0)
for name in -p.o @at.o "$long"; do
    cp lib.o "./$name"
done
hotcold rename -q -p a.prof --in-place ./@at.o "$long" -- -p.o
for name in -p.o @at.o "$long"; do
    expect_same "./$name" wanted.o
done
