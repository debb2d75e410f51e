#!/bin/bash
# Threads and processes that run at once lose no counts, and those that have gone give their counters back.
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
# shellcheck source=../../helpers/recording.sh
. "$root/tests/helpers/recording.sh"
need jq
ulimit -c 0

crowd=$root/tests/programs/crowd.c
gcc -O2 -c "$crowd" -o whole.o
gcc -O2 -DRAW_FORK -c "$crowd" -o raw.o
gcc -O2 -DRAW_FORK -DHOST -c "$crowd" -o host.o
gcc -O2 -DLIBRARY -fPIC -c "$crowd" -o library.o
hotcold link -q --instrument -- gcc whole.o -pthread -o by-segment
hotcold link -q --instrument --spare-gs -- gcc whole.o -pthread -o by-register
hotcold link -q --instrument -- gcc raw.o -pthread -o raw
hotcold link -q --instrument -- gcc -static raw.o -pthread -o static
hotcold link -q --instrument -- gcc -shared library.o -o libcrowd.so
gcc host.o ./libcrowd.so -pthread -o in-library
expect_match '%gs:' <(objdump -d by-segment | grep -A40 '<run_steps>:')
expect_no_match '%gs:' <(objdump -d by-register raw | grep -A40 '<run_steps>:')

# expect_steps PROGRAM WAY COUNT TURNS RUNNERS: of four turns, all call `stride` directly, and three through a pointer.
expect_steps() {
    expect_status 0 hotcold record --with=counters -o run.prof -- "./$1" "${@:2:3}"
    expect_no_match warning stderr
    expect_equal "$* $(entries_of stride run.prof) $(entries_of other_stride run.prof)" "$* $(($5 * $4 * 7 / 4)) $(($5 * $4 / 4))"
    expect_equal "$(hotcold show --blocks --top=9999 --format=json run.prof |
        jq '[.profiles[0].hottest[] | select(.function == "run_steps") | .shapes[].calls[].count] | add')" $(($5 * $4 * 2))
}
for program in by-segment by-register static in-library; do
    expect_steps $program threads 2 4000000 2
    expect_steps $program threads 8 400000 8
    expect_steps $program threads 200 8000 200
    expect_steps $program workers 7 1000000 8
    expect_steps $program sandbox,threads,workers 4 8000 9
done
for program in raw static in-library; do
    expect_steps $program raw 3 2000000 4
done

# Disk follows how many run at once, and not how many there have been.
for program in by-segment static in-library; do
    HOTCOLD_COUNTS=few-$program ./$program in-turn 20 8
    HOTCOLD_COUNTS=many-$program ./$program in-turn 1200 8
    expect_status 0 hotcold record --from=many-$program -o run.prof
    expect_no_match warning stderr
    expect_equal "$(entries_of other_stride run.prof)" $((1200 * 3 * 2))
    expect_equal "$(du -sk many-$program | cut -f1)" "$(du -sk few-$program | cut -f1)"
done

# Past the limit the program runs on, and the profile no longer claims to be exact.
for program in by-segment in-library; do
    expect_status 0 hotcold record --with=counters -o run.prof -- ./$program threads 1100 8
    expect_match 'warning: .*not exact: it had more threads and processes at once' stderr
    expect_match sampled <(hotcold show --blocks run.prof)
done
