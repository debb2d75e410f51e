#!/bin/bash
# A slow run shows its stage on a terminal, and nowhere else. --time-report lists the stages.
source "$(dirname "$0")/../../helpers/renaming.sh"
need gcc script

compile gcc lib.c
export TERM=xterm

# Each run stays slow for as long as its profile is held back.
mkfifo shown.prof piped.prof quiet.prof
hotcold order -p piped.prof lib.o -o order 2>piped &
piped=$!
script -qec 'hotcold order -q -p quiet.prof lib.o -o order' /dev/null >quiet </dev/null &
quiet=$!
exec 3>piped.prof 4>quiet.prof
script -qec 'hotcold order -p shown.prof lib.o -o order' /dev/null >shown </dev/null 3>&- 4>&- &
shown=$!
for _ in {1..600}; do
    ! grep -q '\.\.\. 3 s' shown || break
    sleep 0.1
done
tee shown.prof /dev/fd/4 <a.prof >&3
exec 3>&- 4>&-
for job in $piped $quiet $shown; do
    wait "$job"
done

expect_match 'hotcold: reading.*\.\.\. 2 s' shown
expect_match $'\r\e\\[Khotcold: functions: ' shown
expect_no_match $'\\.\\.\\. |\r|\e' piped
expect_no_match . quiet

expect_status 0 hotcold rename -q -p a.prof lib.o -o out.o --time-report
for stage in reading writing total; do
    expect_match "^hotcold: time: +[0-9]+\.[0-9]{3} s  $stage" stderr
done
expect_match '^hotcold: peak memory: [0-9]+ MiB$' stderr
