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

# A reset drops what was counted so far, while the server runs.
coproc server { HOTCOLD_COUNTS=$PWD/counts ./counting serve; }
read -r _ <&"${server[0]}"
hotcold record -q --from=counts --reset
printf x >&"${server[1]}"
read -r _ <&"${server[0]}"
hotcold record -q --from=counts --reset -o late.prof
expect_equal "$(entries_of tick late.prof)" 1000
expect_error 'no instrumented function ran' hotcold record --from=counts -o never.prof
input=${server[1]}
exec {input}>&-
wait
expect_error 'needs --from' hotcold record --reset -o never.prof -- ./counting

# A damaged file costs only its own counts, and is not written to again.
rm counts/*.base
truncate -s -5 counts/*.counts
HOTCOLD_COUNTS=counts ./counting
expect_status 0 hotcold convert counts -o after.prof
expect_match 'warning: .*counts are left out: it is cut short' stderr
expect_equal "$(entries_of tick after.prof)" 1000

# A job in the background is awaited. One that outlasts the wait keeps its folder.
expect_ticks 2000 0 sh -c './counting; (sleep 0.3; ./counting) &' ./counting
mkfifo requests
exec {requests}<>requests
TMPDIR=$PWD expect_ticks 1000 0 bash -c "./counting serve <requests $requests>&- >answers &" ./counting
expect_match 'warning: .*still running.* hotcold record --from=.* -o run.prof' stderr
printf x >&"$requests"
until grep -q 'done' answers; do sleep 0.05; done
exec {requests}>&-
eval "$(sed -n 's/.*: \(hotcold record --from\)/\1/p' stderr) -q"
expect_equal "$(entries_of tick run.prof)" 2000

# A run that fails replaces no profile.
cp run.prof good.prof
expect_status 139 hotcold record -o run.prof -- ./counting crash
expect_same run.prof good.prof
expect_equal "$(entries_of tick run.prof.failed)" 1000

# The source that is named is the one that was used.
printf '#!/bin/sh\n./counting\n' >train
chmod +x train
expect_ticks 1000 0 ./train
expect_match 'from counters' stderr
expect_no_match 'with (perf|callgrind)' stderr

# A counting build is hard to ship, and one that would count nothing is refused.
strip counting -o stripped
objcopy --only-keep-debug counting counting.debug
for file in counting 'stripped --debug-file=counting.debug'; do
    # shellcheck disable=SC2086 # a file and an option
    expect_status 1 hotcold audit --check -p run.prof $file
    expect_match '^Counting build: ' stdout
done
expect_match '"passed": false' <(hotcold audit -q --format=json -p run.prof counting)
echo 'keep *' >all.rules
expect_error "no function can be instrumented.*'keep' rule" hotcold link --instrument --rules=all.rules -- gcc counted.o -o nothing
[ ! -e nothing ]

head -c -3 left.prof >cut.prof
expect_error 'cut.prof: .*truncated' hotcold show cut.prof
