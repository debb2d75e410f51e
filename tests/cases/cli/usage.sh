#!/bin/bash
# Mistyped commands and options, colour, and outputs that would do harm.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need gcc script

echo 'int f(void) { return 0; }' | gcc -ffunction-sections -xc -c - -o a.o
profile f:10 >p

expect_error 'expected a command' hotcold
expect_error "no command 'clasify'; did you mean 'classify'" hotcold clasify
expect_error "expected a command before '-p'" hotcold -p p order
expect_error "no option '--profle=p'; did you mean --profile" hotcold order --profle=p a.o
expect_error "no option '-profile'; did you mean --profile" hotcold order -profile p a.o
expect_error 'no profile given' hotcold order a.o
expect_error 'no input files' hotcold order -p p
expect_match '^hotcold: usage: hotcold order ' stderr
expect_error '-o needs a value' hotcold order -p p a.o -o
expect_error '--accurate takes no value' hotcold order -p p --accurate=yes a.o
expect_error "not 'mold'.*hotcold rename" hotcold order -p p --linker=mold a.o
expect_error "not 'gold'.*hotcold order" hotcold script -p p --linker=gold a.o
expect_error '--hot-cutoff takes a percentage' hotcold order -p p --hot-cutoff=990000 a.o
expect_error '--hot-count takes a whole number' hotcold order -p p --hot-count=-1 a.o
expect_error '--budget takes a size' hotcold order -p p --budget=4X a.o
expect_error '--jobs takes' hotcold order -p p -j0 a.o
expect_error 'nothing.o: .*No such file' hotcold order -p p nothing.o
expect_error 'a.o' hotcold order -p a.o p
expect_empty "$(cat stdout)"

# Every spelling of an option, anywhere on the line.
cp a.o ./-dash.o
echo '--profile p "a.o"' >args
for line in '-p p a.o' 'a.o -pp' '--profile=p a.o' '--profile p -- -dash.o' @args '-p p -o - a.o'; do
    read -ra words <<<"$line"
    expect_status 0 hotcold order "${words[@]}"
    expect_equal "$(cat stdout)" f
done
for command in classify explain script order rename; do
    expect_status 0 hotcold $command --help
    expect_match "^Usage: hotcold $command " stdout
    expect_match '--budget=SIZE' stdout
done
expect_status 0 hotcold --version
expect_match '^hotcold [0-9]+\.[0-9]' stdout

# Nothing that was read, and no compiled code, is overwritten.
cp a.o b.o
expect_error 'would overwrite the input p' hotcold order -p p -o ./p a.o
expect_error 'a.o: the output would overwrite compiled code' hotcold order -p p -o a.o b.o
expect_error 'would overwrite compiled code' hotcold order -p p -o out -MF a.o b.o
expect_same a.o b.o
expect_error 'No space left' hotcold order -p p -o /dev/full a.o
echo old >out
expect_error 'nothing.o' hotcold order -p p -o out a.o nothing.o
expect_equal "$(cat out)" old

# Colour is for terminals, unless NO_COLOR or --color says otherwise.
has_color() {
    env -u NO_COLOR TERM=xterm "$@" >shown 2>&1 </dev/null || true
    expect_match 'error:' shown
    if grep -q $'\033\\[[0-9;]*m' shown; then echo yes; else echo no; fi
}
expect_equal "$(has_color hotcold order)" no
expect_equal "$(has_color hotcold order --color=always --mistake)" yes
expect_equal "$(has_color NO_COLOR=1 hotcold order --color)" yes
expect_equal "$(has_color script -qc 'hotcold order' /dev/null)" yes
expect_equal "$(has_color NO_COLOR= script -qc 'hotcold order' /dev/null)" yes
expect_equal "$(has_color NO_COLOR=1 script -qc 'hotcold order' /dev/null)" no
expect_equal "$(has_color TERM=dumb script -qc 'hotcold order' /dev/null)" no
expect_equal "$(has_color script -qc 'hotcold order --color=never --mistake' /dev/null)" no
