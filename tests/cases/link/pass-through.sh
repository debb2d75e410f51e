#!/bin/bash
# As CC, link changes nothing that is not a link, and never breaks a link that it cannot improve.
# shellcheck source=../../helpers/harness.sh
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"

small_objects gcc -ffunction-sections

# The profile is not even opened.
same() {
    local status=0
    "$@" >wanted.out 2>wanted.err || status=$?
    expect_status $status hotcold link -p absent.prof -- "$@"
    cmp stdout wanted.out # either stream may rightly be empty
    cmp stderr wanted.err
}
same gcc --version
same gcc -v
same gcc -E one.c
same gcc -M one.c
same gcc -print-prog-name=ld
same gcc -c absent.c
same gcc
same ld.gold --version
same ld.bfd -v
echo '-c one.c -o compiled.o' >compile.rsp
same gcc @compile.rsp
same gcc -r one.o two.o -o partial.o
same gcc -nostdlib -no-pie -Wl,-r one.o two.o -o partial.o
same ld.bfd --relocatable one.o two.o -o partial.o
expect_status 0 hotcold link -p absent.prof -- gcc -Wl,--version
expect_match 'GNU ld' stdout
expect_status 0 hotcold link -p absent.prof --dry-run -- gcc -c 'a b.c'
expect_equal "$(cat stdout)" "gcc -c 'a b.c'"

# Here -c and -E are values, and this is a link.
wrapped -p small.prof -- gcc main.o one.o two.o -Xlinker -E -o -c

profile elsewhere:9000 >other.prof
gcc main.o one.o two.o -o plain
expect_status 0 hotcold link -p other.prof -- gcc main.o one.o two.o -o probe
expect_match 'warning: other.prof: the profile matches no function' stderr
expect_same plain probe
expect_status 1 hotcold link -p other.prof --min-match=50 -- gcc main.o one.o two.o -o unmatched
[ ! -e unmatched ] || fail "--min-match did not stop the link"

for linker in "${linkers[@]}"; do
    expect_status 0 hotcold link -q -p small.prof -- gcc -fuse-ld="$linker" main.o one.o two.o -o /dev/null
    expect_no_match . stderr
done
wrapped -p - -- gcc main.o one.o two.o <small.prof
expect_small_layout bfd a.out

mkdir strange
cat >strange/ld <<'EOF'
#!/bin/sh
case $* in *--version*) echo 'Another Linker 3.0' ;; *) exec ld.bfd "$@" ;; esac
EOF
chmod +x strange/ld
expect_status 0 hotcold link -p small.prof -- gcc -B strange/ main.o one.o two.o -o unknown
expect_match 'warning: linked without a layout: the linker' stderr
expect_same plain unknown
expect_status 0 hotcold link -p small.prof -- true main.o
expect_match 'warning: linked without a layout: true does not answer' stderr

# The linker never needs this member, so it must not stop the link.
cp two.o damaged.o
ar rc libdamaged.a damaged.o
truncate -s 200 damaged.o
ar rS libdamaged.a damaged.o
ar q libdamaged.a compiled.o
expect_status 0 hotcold link -p small.prof -- gcc main.o one.o two.o libdamaged.a -o damaged
expect_match 'warning: linked without a layout: libdamaged.a\(damaged.o\)' stderr
./damaged
expect_no_temporaries
