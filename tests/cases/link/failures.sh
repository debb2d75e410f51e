#!/bin/bash
# The linker's messages and status pass through, and no temporary file outlives a failure or a signal.
# shellcheck source=../../helpers/harness.sh
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"

small_objects gcc -ffunction-sections
for linker in "${linkers[@]}"; do
    expect_status 1 hotcold link -p small.prof -- gcc -fuse-ld="$linker" "$PWD/main.o" one.o -o out
    expect_match 'undefined.*hot_c' stderr
    expect_match "$PWD/main\.o" stderr
    expect_no_match "$TMPDIR" stderr
    expect_status 1 hotcold link -p small.prof -- gcc -fuse-ld="$linker" main.o one.o two.o absent.o -labsent -o out
    expect_match absent stderr
    expect_no_temporaries
done

expect_error 'no profile given' hotcold link -- gcc main.o
expect_error 'no command given' hotcold link -p small.prof --
expect_error 'absent.prof' hotcold link -p absent.prof -- gcc main.o one.o two.o -o out
expect_error 'power of two' hotcold link -p small.prof --align=3 -- gcc main.o one.o two.o -o out
expect_error 'set TMPDIR' env TMPDIR=/absent hotcold link -p small.prof -- gcc main.o one.o two.o -o out
expect_status 127 hotcold link -p small.prof -- absent-compiler main.o
expect_match 'absent-compiler: cannot run' stderr
[ ! -e out ] || fail "a failed link left its output"

cat >driver <<'EOF'
#!/bin/sh
case $* in *-###* | *--version*) exec gcc "$@" ;; esac
eval "$ACTION"
EOF
chmod +x driver
link=(hotcold link -p small.prof -- ./driver -fuse-ld=mold main.o one.o two.o)
ACTION='echo said; echo shouted >&2; exit 42' expect_status 42 "${link[@]}"
expect_equal "$(cat stdout stderr | paste -sd' ')" "said shouted"
ACTION='kill -KILL $$' expect_status 137 "${link[@]}"
expect_no_temporaries

mkfifo started
for signal in TERM HUP; do
    ACTION='echo $$ >started; exec sleep 600' "${link[@]}" &
    child=$(cat started)
    [ -n "$(ls -A "$TMPDIR")" ] || fail "there is nothing to clean up"
    kill -$signal $!
    expect_status $((128 + $(kill -l $signal))) wait $!
    expect_status 1 kill -0 "$child"
    expect_no_temporaries
done

# A linker that ignores what it is told is found out.
ACTION='exec gcc main.o one.o two.o' expect_status 0 "${link[@]}"
expect_match 'warning: a.out: the linker did not follow the layout: .* other functions lie among them' stderr
