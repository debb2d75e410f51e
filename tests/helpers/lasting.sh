# shellcheck shell=bash
# For the cases that lay out tests/programs/changing.c from other builds' profiles. Source it after harness.sh.
# shellcheck disable=SC2154,SC2034 # harness.sh sets root, and the cases use changing
changing=$root/tests/programs/changing.c
need gcc clang-19 nm

# count PROFILE OBJECT...
count() {
    hotcold link -q --instrument -- gcc "${@:2}" -o counting
    hotcold record -q -o "$1" -- ./counting >/dev/null
}

size_of() {
    echo $((16#0$(nm -S "$1" | awk -v name="$2" '$4 ~ "^(_ZL[0-9]+)?" name "(li)?(\\.[a-z_]+\\.[0-9]+)*$" { print $2 }' | head -n 1)))
}

# expect_split PROFILE OBJECT FUNCTION...: links ./app, in which the bulk of each function has left its hot part.
expect_split() {
    local name
    expect_status 0 hotcold link --check --blocks -p "$1" -- gcc -no-pie "$2" -o app
    gcc -no-pie "$2" -o plain
    expect_same <(./plain) <(./app)
    for name in "${@:3}"; do
        (($(size_of app "$name") > 0 && $(size_of app "$name") < $(size_of plain "$name") - 190)) ||
            fail "$1 on $2 did not split $name: $(cat stderr)"
    done
}

# class_of FUNCTION PROFILE INPUT...
class_of() {
    hotcold classify -q --format=tsv -p "${@:2}" | awk -v name="$1" '$5 == name { print $1 }' | paste -sd' '
}
