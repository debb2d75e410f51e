#!/bin/bash
# --output-dir refuses two inputs of one name, and no member's name leads out of it.
source "$(dirname "$0")/../../helpers/renaming.sh"
need gcc ar

mkdir one two
compile gcc lib.c -o one/lib.o
compile gcc main.c -o two/lib.o
cp two/lib.o main.o

expect_error 'one/lib.o and two/lib.o would both be written to out/lib.o' \
    hotcold rename -p a.prof --output-dir=out one/lib.o two/lib.o
[ ! -e out ]
hotcold rename -q -p a.prof --output-dir=out/new/deep/ one/lib.o ./one/../one/lib.o main.o
expect_equal "$(find out -type f | sort | paste -sd' ')" 'out/new/deep/lib.o out/new/deep/main.o'
expect_same out/new/deep/main.o main.o

mkdir linked
touch linked/lib.o
ln -s lib.o linked/main.o
expect_error 'would both be written' hotcold rename -p a.prof --output-dir=linked one/lib.o main.o
expect_error 'main.c/out: cannot make this folder' hotcold rename -p a.prof --output-dir=main.c/out main.o
expect_error 'standard input has no name' hotcold rename -p a.prof --output-dir=out - <main.o
expect_error 'would overwrite the input a.prof' hotcold rename -p a.prof one/lib.o -o a.prof
expect_error '-o takes one input' hotcold rename -p a.prof one/lib.o main.o -o both.o
expect_error 'exactly one of' hotcold rename -p a.prof --in-place --output-dir=out main.o

# member NAME FILE: with the name in the BSD form, which can hold any path.
member() {
    local size=$((${#1} + $(stat -c %s "$2")))
    printf '%-16s%-12s%-6s%-6s%-8s%-10s`\n%s' "#1/${#1}" 0 0 0 644 $size "$1"
    cat "$2"
    [ $((size % 2)) = 0 ] || echo
}
mkdir -p fence/inside
{
    printf '!<arch>\n'
    member ../escaped.o one/lib.o
    member "$PWD/fence/absolute.o" one/lib.o
} >climbing.a
cp one/lib.o fence/member.o
(cd fence/inside && ar rcT thin.a ../member.o)
hotcold rename -q -p a.prof --output-dir=fence/out climbing.a fence/inside/thin.a
expect_equal "$(cd fence && find . -type f | sort | paste -sd' ')" \
    './inside/thin.a ./member.o ./out/climbing.a ./out/thin.a'
expect_same fence/member.o one/lib.o
expect_different fence/out/climbing.a climbing.a
expect_equal "$(ar t fence/out/thin.a)" member.o
[ ! -e escaped.o ]
