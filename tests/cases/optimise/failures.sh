#!/bin/bash
# Whatever fails, and however it is stopped, no counting build stays.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/optimise.sh"

make -s
tree_sums >../plain.sums
start() {
    rm -f gen app ./*.so hotcold.prof
}
expect_as_built() {
    expect_same <(tree_sums) ../plain.sums
    make -q
}

expect_error 'no build given' hotcold optimise --train=true
expect_error 'give --train=COMMAND, or a stored profile' hotcold optimise -- make
expect_error 'missing.prof: cannot read' hotcold optimise -p missing.prof -- touch built
expect_error 'nowhere/x.prof' hotcold optimise -o nowhere/x.prof --train=true -- touch built
echo 'keep main' >../own.rules
expect_error 'would overwrite the input' hotcold optimise -o ../own.rules --rules=../own.rules --train=true -- touch built
[ ! -e built ]

start
expect_error 'the build ended with status 2' hotcold optimise --train=true -- make all no-such-target
expect_as_built
start
expect_error 'the training ended with status 3' hotcold optimise --train='./app ./plugin.so; exit 3' -- make
expect_match 'remove them.*: rm gen ' stderr
expect_as_built
[ ! -e hotcold.prof ]
start
expect_error "ran none of the build's outputs" hotcold optimise --train=true -- make
expect_as_built
start
expect_status 1 hotcold optimise --train='./app ./plugin.so' --test=false -- make
expect_match 'fails on the plain outputs too' stderr
expect_as_built
start
expect_error 'a run failed' hotcold optimise --train='./app ./plugin.so' --measure=false -- make
expect_as_built
start
echo stranger >../other.prof
expect_error 'no output could be laid out' hotcold optimise -p ../other.prof -- make
expect_as_built

# The training is hotcold's child, and sends the signal when it has seen that the outputs count.
seen='readelf -SW dist/app | grep -q hotcold_ && make -s install DESTDIR=.'
for signal in TERM HUP; do
    start
    expect_status $((128 + $(kill -l $signal))) env --default-signal \
        hotcold optimise --train="$seen && kill -$signal \$PPID; sleep 9" -- make
    expect_plain bin/app
    rm -r bin
    expect_as_built
done

start
expect_status 137 hotcold optimise --train="$seen && kill -KILL \$PPID" -- make
is_counting app
expect_status 0 hotcold optimise --train='./app ./plugin.so' -- make
expect_match 'the last run here was killed' stderr
expect_laid_out app libwork.so plugin.so dist/app
expect_plain bin/app
rm -r bin

# What was built after the kill is newer than what was kept.
start
expect_status 137 hotcold optimise --train="kill -KILL \$PPID" -- make
sed -i 's/: 1000;/: 10;/' app.c
make -s
expect_error 'the build ended' hotcold optimise --train=true -- false
expect_plain app libwork.so plugin.so dist/app
[ "$(./app ./plugin.so)" != "$app_result" ]

start
expect_status 0 hotcold optimise --train='./app ./plugin.so && ! hotcold optimise --train=true -- true 2>second.log' -- make
expect_match 'another .hotcold optimise. is at work' second.log

# A link with nothing to instrument is named. A copy that the training installs does not stay a counting one.
start
printf '.globl _start\n_start: .byte 0xff, 0xff, 0xff, 0xff\n.section .note.GNU-stack,""\n' >odd.s
expect_status 0 hotcold optimise --train='make -s install DESTDIR=. && strip bin/plugin.so && bin/app ./plugin.so' -- \
    sh -c 'make && cc -nostdlib odd.s -o odd'
expect_match 'warning: odd: it cannot count, so it is not trained: .' stderr
expect_same app bin/app
expect_match 'bin/plugin.so: removed' stderr
[ ! -e bin/plugin.so ]
