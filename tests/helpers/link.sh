# shellcheck shell=bash
# For the cases of `hotcold link`. Source it after harness.sh.
# shellcheck disable=SC2154 # harness.sh sets root and work

# shellcheck source=layout.sh
. "$root/tests/helpers/layout.sh"

need gcc ld.bfd ld.gold ld.lld-19 mold
use_linker lld ld.lld-19
# shellcheck disable=SC2034
linkers=(bfd gold lld mold)
export TMPDIR=$work/tmp
mkdir "$TMPDIR"

expect_no_temporaries() {
    expect_empty "$(ls -A "$TMPDIR")"
}

# wrapped ARG...: `hotcold link ARG...` succeeds, finds its layout in the output, and leaves nothing behind.
wrapped() {
    expect_status 0 hotcold link "$@"
    expect_no_match 'warning|error' stderr
    expect_match 'checked by address' stderr
    expect_no_temporaries
}

# The small program has three hot functions, two warm ones, a cold one and three that never run, interleaved
# over main.c, one.c and two.c. It exits with status 0 only if all of them add up.
write_small_program() {
    cat >main.c <<'EOF'
#define F __attribute__((noipa))
int hot_a(int), hot_c(int), idle_a(int), idle_b(int), warm_a(int), warm_b(int), rare(int);
F int idle_c(int x) { return x * 19; }
F int hot_b(int x) { return hot_c(x) * 3; }
int main(int argc, char **argv)
{
    (void)argv;
    return hot_a(argc) + idle_a(argc) + idle_b(argc) + idle_c(argc) + warm_a(argc) + warm_b(argc) + rare(argc) != 118;
}
EOF
    cat >one.c <<'EOF'
#define F __attribute__((noipa))
int hot_b(int);
F int warm_a(int x) { return x * 7; }
F __attribute__((cold)) int rare(int x) { return x * 11; }
F int idle_a(int x) { return x * 13; }
F int hot_a(int x) { return hot_b(x) * 2; }
EOF
    cat >two.c <<'EOF'
#define F __attribute__((noipa))
F int idle_b(int x) { return x * 17; }
F int hot_c(int x) { return x * 5; }
F int warm_b(int x) { return x * 21; }
EOF
    sed -i '1i #ifdef __clang__\n#define noipa noinline\n#endif' main.c one.c two.c
    cat >small.prof <<'EOF'
hot_a:90000:1000
 1: 90000 hot_b:90000
hot_b:80000:90000
 1: 80000 hot_c:80000
hot_c:70000:80000
 1: 70000
warm_a:20:1
 1: 20
warm_b:10:1
 1: 10
EOF
}

# small_objects CC FLAG...
small_objects() {
    write_small_program
    "$@" -O2 -c main.c one.c two.c
}

# small_layout BINARY: the kinds of its functions by address, a word for each run.
small_layout() {
    address_order "$1" '(hot|warm|idle)_[abc]|rare' | tr ' ' '\n' | sed 's/_.*//' | uniq | paste -sd' '
}

# expect_small_layout LINKER BINARY [RUNNER...]: it runs and is laid out. mold always puts ordinary code first.
expect_small_layout() {
    "${@:3}" "./$2" || fail "$2 exited with status $?"
    if [ "$1" = mold ]; then
        expect_equal "$2: $(small_layout "$2")" "$2: idle hot warm rare"
    else
        expect_equal "$2: $(small_layout "$2")" "$2: hot warm idle rare"
    fi
}

# expect_all_equal VALUE...
expect_all_equal() {
    local value
    for value; do
        expect_equal "$value" "$1"
    done
}

# copy_example NAME: enters a copy of examples/NAME that lies beside a copy of the fixture, as in the source tree.
copy_example() {
    mkdir -p "$work/examples" "$work/fixtures"
    cp -R "$root/examples/$1" "$work/examples"
    cp -R "$lisp" "$work/fixtures"
    cp -R "$root/cmake" "$work"
    chmod -R u+w "$work/examples" "$work/fixtures"
    cd "$work/examples/$1" || exit
}

# expect_example_builds PROGRAM COMMAND...: the command lays the program out, and links again only for a new profile.
expect_example_builds() {
    local objects
    "${@:2}" >build.log 2>&1 || fail "$(cat build.log)"
    expect_match 'checked by address' build.log
    expect_no_match 'warning' build.log
    expect_lisp_runs "$1"
    mapfile -t objects < <(find . -name '*.o')
    hotcold classify -q -p "$lisp/lisp.prof" --format=tsv "${objects[@]}" >classes.tsv
    expect_grouped "$1" classes.tsv

    "${@:2}" >build.log 2>&1
    expect_no_match 'checked by address' build.log
    touch -d '+1 minute' "$work/fixtures/lisp/lisp.prof"
    "${@:2}" >build.log 2>&1
    expect_match 'checked by address' build.log
    expect_no_temporaries
}
