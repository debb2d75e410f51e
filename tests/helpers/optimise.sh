# shellcheck shell=bash
# For the cases of `hotcold optimise`. They start in a copy of tests/programs/project.
# shellcheck disable=SC2154 # harness.sh sets $root
case $(uname -m) in
x86_64 | aarch64) ;;
*) does_not_apply "blocks are not laid out on this machine" ;;
esac
need gcc make
cp -r "$root/tests/programs/project" .
cd project || exit

# The sum that app prints by default.
# shellcheck disable=SC2034 # for the cases
app_result=1743848

is_counting() {
    grep -q hotcold_ <(readelf -SW "$1")
}

# A layout leaves a note of how well its profile fitted.
is_laid_out() {
    grep -qF .hotcold.blocks <(readelf -SW "$1")
}

expect_laid_out() {
    local file
    for file; do
        is_laid_out "$file" || fail "$file is not laid out:"$'\n'"$(cat stderr)"
        ! is_counting "$file" || fail "$file counts"
    done
}

expect_plain() {
    local file
    for file; do
        [ -f "$file" ] || fail "$file is gone"
        ! is_laid_out "$file" || fail "$file is laid out"
        ! is_counting "$file" || fail "$file counts"
    done
}

# Every file and its time, but for those that the cases make.
tree_state() {
    find . -type f ! -name 'std???' ! -name '*.prof' ! -name '*.log' -printf '%p %T@ %m\n' | sort
}

tree_sums() {
    find . -type f ! -name 'std???' ! -name '*.prof' ! -name '*.log' -exec sha256sum {} + | sort -k2
}
