#!/bin/bash
# In place: modes, links and timestamps, one bad input among many, and other jobs at the same file.
source "$(dirname "$0")/../../helpers/renaming.sh"
need gcc ar

compile gcc lib.c main.c
cp lib.o original.o
hotcold rename -q -p a.prof lib.o -o a.o
hotcold rename -q -p b.prof lib.o -o b.o

for mode in 444 640 755; do
    install -m $mode original.o mode.o
    (umask 077 && hotcold rename -q -p a.prof --in-place mode.o)
    expect_same mode.o a.o
    expect_equal "$(stat -c %a mode.o)" $mode
done
if [ "$(id -u)" = 0 ] && chown 1234:5678 mode.o 2>/dev/null; then
    hotcold rename -q --undo --in-place mode.o
    expect_equal "$(stat -c %u:%g mode.o)" 1234:5678
fi

# A symbolic link stays one, and its target changes. Another hard link, as in a compiler cache, keeps the old bytes.
mkdir real links
cp original.o real/lib.o
ln real/lib.o cached.o
ln -s ../real/lib.o links/near.o
ln -s links/near.o far.o
hotcold rename -q -p a.prof --in-place far.o real/lib.o
[ -L far.o ]
[ -L links/near.o ]
expect_same real/lib.o a.o
expect_same cached.o original.o

ar rc lib.a a.o main.o
touch -d 2001-01-01 lib.o main.o lib.a
before=$(stat -c '%i %y' main.o lib.a)
hotcold rename -q -p a.prof --in-place lib.o main.o lib.a
expect_equal "$(stat -c '%i %y' main.o lib.a)" "$before"
[ lib.o -nt main.o ]

head -c 300 main.o >cut.o
expect_error 'cut.o: .*truncated' hotcold rename -p b.prof --in-place lib.o cut.o
expect_same lib.o a.o
expect_error 'stdin.*cannot be rewritten in place' hotcold rename -p b.prof --in-place - <lib.o

jobs=()
for profile in a b a b a b a b; do
    hotcold rename -q -p $profile.prof --in-place lib.o &
    jobs+=($!)
done
for job in "${jobs[@]}"; do
    wait "$job"
done
cmp -s lib.o a.o || expect_same lib.o b.o

# rename_while COMMAND...: the command runs after lib.o has been read, and before it is replaced.
rename_while() {
    install -m 644 original.o lib.o
    rm -f pipe
    mkfifo pipe
    hotcold rename -q -p a.prof --in-place lib.o pipe 2>stderr &
    { "$@" && cat main.o; } >pipe
    wait $!
}
rename_while hotcold rename -q -p b.prof --in-place lib.o
expect_same lib.o a.o
compile gcc -O0 lib.c -o rebuilt.o
if rename_while cp rebuilt.o lib.o; then
    fail "a rebuilt object was overwritten"
fi
expect_match 'lib.o: changed while it was being renamed' stderr
expect_same lib.o rebuilt.o
expect_no_temporaries
