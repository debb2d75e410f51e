# shellcheck shell=bash
# For cases that compare a link through hotcold with the plain one. Source it after link.sh.

# places BINARY: each function's section, and the last symbol called mark_* that lies at or before it there.
places() {
    readelf -sW "$1" | awk '$7 ~ /^[0-9]+$/ && ($4 == "FUNC" || $8 ~ /^mark_/) { print $7, $2, ($4 == "FUNC"), $8 }' |
        sort -k1,1n -k2,2 -k3,3 -k4,4 | awk -v names="$(readelf -SW "$1" | sed -nE 's/^ *\[ *([0-9]+)\] ([^ ]+).*/\1 \2/p' | xargs)" '
        BEGIN { n = split(names, word, " "); for (i = 1; i < n; i += 2) section[word[i]] = word[i + 1] }
        !$3 { mark[$1] = $4 }
        $3 && $4 !~ /_veneer$|Thunk/ { print $4, section[$1], mark[$1] }' | sort
}

# link_twice OPTION... -- COMMAND...: links ./plain and ./ordered. The layout takes, with no warning.
link_twice() {
    local options=()
    while [ "$1" != -- ]; do
        options+=("$1")
        shift
    done
    "${@:2}" -o plain
    expect_status 0 hotcold link --check "${options[@]}" "$@" -o ordered
    expect_no_match '^hotcold: (warning|error)' stderr
    expect_no_temporaries
}

# expect_same_run [RUNNER...]
expect_same_run() {
    expect_equal "$("$@" ./ordered && echo " ran")" "$("$@" ./plain && echo " ran")"
    "$@" ./ordered >/dev/null
}
