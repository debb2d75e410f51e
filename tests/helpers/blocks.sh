# shellcheck shell=bash
# For the cases that link with --shuffle-blocks. Source it after harness.sh.
# shellcheck disable=SC2154 # harness.sh sets root

# shellcheck source=link.sh
. "$root/tests/helpers/link.sh"
need objdump nm
programs=$root/tests/programs
seed=0

# code_of BINARY: a line for each function, with its mnemonics. Operands are left out, since addresses change.
code_of() {
    {
        nm -S --defined-only "$1"
        objdump -d --no-show-raw-insn "$1"
    } | awk '
        function hex(text, value, i) {
            for (i = 1; i <= length(text); i++)
                value = 16 * value + index("0123456789abcdef", substr(text, i, 1)) - 1
            return value
        }
        /^[0-9a-f]+ [0-9a-f]+ [tTwWi] / { size[$4] = hex($2) }
        /^[0-9a-f]+ <.*>:$/ {
            name = substr($2, 2, length($2) - 3)
            if (name in size) {
                end = hex($1) + size[name]
                printf "\n%s %d", name, size[name]
            }
        }
        /^ *[0-9a-f]+:\t/ && hex(substr($1, 1, length($1) - 1)) < end { printf " %s", $2 }
        END { print "" }'
}

# link_both COMMAND...: links ./plain, and ./shuffled with a seed that this case has not used. The checker is silent.
# If CALLS is set, the calls change too.
link_both() {
    seed=$((seed + 1))
    linked="seed $seed: $*"
    "$@" -o plain
    expect_status 0 hotcold link --shuffle-blocks=$seed ${CALLS:+--calls} -- "$@" -o shuffled
    expect_no_match 'warning|error' stderr
    expect_no_temporaries
}

# same_results COMMAND...: links both, and they print the same.
same_results() {
    link_both "$@"
    ./plain >plain.out || fail "$linked: the plain link exited with status $?"
    ./shuffled >shuffled.out || fail "$linked: exited with status $?"
    expect_same plain.out shuffled.out
}

read_code() {
    [ "${code_is_of:-}" = "$linked" ] || { code_of plain >plain.code && code_of shuffled >shuffled.code; }
    code_is_of=$linked
}

# has_changed FUNCTION, between ./plain and ./shuffled.
has_changed() {
    read_code
    local before after
    before=$(grep "^$1 " plain.code) || fail "$linked: there is no $1"
    after=$(grep "^$1 " shuffled.code) || fail "$linked: $1 is gone"
    [ "$before" != "$after" ]
}

expect_rewritten() {
    local name
    for name; do
        has_changed "$name" || fail "$linked: $name was not rewritten"
    done
}

expect_kept() {
    local name
    for name; do
        ! has_changed "$name" || fail "$linked: $name was rewritten"
    done
}

# program_objects NAME SOURCE... -- CC FLAG...: compiles files of tests/programs into the current folder.
program_objects() {
    local name=$1 sources=() folder
    while shift && [ "$1" != -- ]; do
        sources+=("$programs/$1")
    done
    folder=$(cached "blocks-$name" "${sources[@]}" "$programs"/*.h -- "${@:2}" -c "${sources[@]}")
    cp "$folder"/*.o .
}
