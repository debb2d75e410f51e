#!/bin/bash
# However an instrumented program starts, divides and ends, nothing that it counted is lost.
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/recording.sh
. "$root/tests/helpers/recording.sh"
ulimit -c 0

gcc -O2 -c "$root/tests/programs/counted.c"
hotcold link -q --instrument -- gcc counted.o -pthread -o counting

# expect_ticks COUNT STATUS COMMAND...
expect_ticks() {
    rm -f run.prof
    expect_status "$2" hotcold record -o run.prof -- "${@:3}"
    expect_equal "$(entries_of tick run.prof)" "$1"
}
expect_ticks 1000 0 ./counting
expect_ticks 5000 0 ./counting threads
expect_ticks 4000 0 ./counting fork
expect_ticks 2000 0 ./counting exec
expect_ticks 2000 0 ./counting longjmp
expect_ticks 1000 0 ./counting _exit
expect_ticks 1000 139 ./counting crash
expect_ticks 1000 137 ./counting kill
expect_ticks 2000 0 sh -c "./counting; cd / && '$PWD/counting'"

gcc -O2 -DSTATIC -c "$root/tests/programs/counted.c" -o static.o
hotcold link -q --instrument -- gcc -static static.o -pthread -o static
expect_ticks 4000 0 ./static fork

for name in one two; do
    echo "__attribute__((noinline)) int $name(int x) { return x % 3 ? x : 7; } int plugin_entry(int x) { return $name(x) + 1; }" >$name.c
    gcc -O2 -fPIC -c $name.c
    hotcold link -q --instrument -- gcc -shared $name.o -o lib$name.so
done
expect_ticks 1000 0 ./counting dlopen ./libone.so ./libtwo.so ./libone.so
expect_equal "$(entries_of one run.prof) $(entries_of two run.prof)" '2000 1000'
gcc -shared one.o -o plain.so
expect_same <(nm -D --defined-only --format=just-symbols plain.so) <(nm -D --defined-only --format=just-symbols libone.so)

# Alone, it writes nothing.
mkdir empty
(cd empty && TMPDIR=$PWD ../counting fork)
expect_empty "$(ls -A empty)"

# A server that something else starts is read while it runs.
mkdir counts
coproc server { HOTCOLD_COUNTS=$PWD/counts ./counting serve; }
read -r _ <&"${server[0]}"
hotcold record -q --from=counts -o early.prof
printf x >&"${server[1]}"
read -r _ <&"${server[0]}"
hotcold convert -q counts -o late.prof
expect_equal "$(entries_of tick early.prof) $(entries_of tick late.prof)" '1000 2000'
input=${server[1]}
exec {input}>&-
wait

# Merging is associative, and blind to order.
hotcold convert -q early.prof late.prof -o two.prof
hotcold convert -q two.prof run.prof -o left.prof
hotcold convert -q run.prof late.prof early.prof -o right.prof
expect_same left.prof right.prof

description=$(echo counts/*.map)
truncate -s -5 "$description"
expect_error "$description: .*(damaged|cut short)" hotcold convert counts -o never.prof
head -c -3 left.prof >cut.prof
expect_error 'cut.prof: .*truncated' hotcold show cut.prof
