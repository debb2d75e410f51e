# shellcheck shell=bash
# The harness, plus a small program and two profiles of it, for the cases about reading and rewriting files.
# shellcheck source=tests/helpers/harness.sh
source "$(dirname "${BASH_SOURCE[0]}")/harness.sh"

cat >lib.c <<'END'
#define FUNCTION(name, value) __attribute__((noinline)) int name(int x) { return x * value + 1; }
FUNCTION(alpha, 3)
FUNCTION(beta, 5)
__attribute__((cold)) FUNCTION(rare, 7)
FUNCTION(plain, 9)
__attribute__((hot)) FUNCTION(marked, 11)
END
cat >main.c <<'END'
int alpha(int), beta(int), rare(int), plain(int), marked(int);
int main(void) { return alpha(1) + beta(1) + rare(1) + plain(1) + marked(1) != 40; }
END

# profile_of FUNCTION...: prints a profile in which these are hot.
profile_of() {
    printf '%s:5000000:1\n 1: 5000000\n' "$@"
}
profile_of alpha >a.prof
profile_of beta rare >b.prof

# What lib.c has, compiled with `compile`, at first and after renaming with each profile.
export names_at_first='.text.alpha .text.beta .text.unlikely.rare .text.plain .text.hot.marked'
export names_after_a='.text.hot.alpha .text.beta .text.unlikely.rare .text.plain .text.hot.marked'
export names_after_b='.text.alpha .text.hot.beta .text.hot.rare .text.plain .text.hot.marked'

# compile COMPILER ARGUMENT...
compile() {
    "$1" -c -O2 -ffunction-sections "${@:2}"
}

# code_names FILE: the sections whose names start with ".text.", in order, on one line.
code_names() {
    readelf -SW "$1" 2>/dev/null | sed -n 's/^ *\[ *[0-9]*\] \(\.text\.[^ ]*\) .*/\1/p' | paste -sd' '
}

expect_no_temporaries() {
    expect_empty "$(find . -name '.hotcold*')"
}

# expect_reversible FILE: leaves FILE.a and FILE.b, renamed with each profile.
expect_reversible() {
    hotcold rename -q -p a.prof "$1" -o "$1.a"
    hotcold rename -q -p b.prof "$1" -o "$1.b"
    expect_different "$1" "$1.a"
    hotcold rename -q -p b.prof "$1.a" -o "$1.again"
    expect_same "$1.again" "$1.b"
    hotcold rename -q --undo "$1.again" -o "$1.undone"
    expect_same "$1.undone" "$1"
}

# section_headers FILE: a line a section, without its name: index, offset, size, type, and all the rest.
section_headers() {
    readelf -tW "$1" | awk '/^  \[ *[0-9]+\]/ {
        getline numbers
        getline flags
        count = split(numbers, field)
        print section++, field[count - 5], field[count - 4], numbers, flags
    }'
}

# expect_only_names_differ OLD NEW: each section keeps its header and bytes, and the table of names only grows.
expect_only_names_differ() {
    local names offset size type end=0
    names=$(readelf -h "$1" | sed -n 's/.*string table index: *//p')
    section_headers "$1" >old.headers
    section_headers "$2" | sed '$d' >new.headers
    expect_same <(grep -v "^$names " old.headers) <(grep -v "^$names " new.headers)
    while read -r _ offset size type _; do
        [ "$type" = NOBITS ] || end=$((16#$offset + 16#$size > end ? 16#$offset + 16#$size : end))
    done <old.headers
    cmp -i 64 -n $((end - 64)) "$1" "$2" || fail "$2: section contents differ"
}

# poke FILE OFFSET BYTES: overwrites them. BYTES may hold escapes such as \xff.
poke() {
    printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# offset_of TEXT FILE: where it first appears.
offset_of() {
    grep -abo -m1 -- "$1" "$2" | sed -n '1s/:.*//p'
}
