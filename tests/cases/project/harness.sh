#!/bin/bash
# The harness's own checks fail when they should.
. "$(dirname "$0")/../../helpers/harness.sh"
export BUILD_DIR=$build_dir HOTCOLD_TEST_CACHE=$work/cache

# expect_case STATUS SCRIPT
expect_case() {
    printf '. %q\n%s\n' "$root/tests/helpers/harness.sh" "$2" >case.sh
    expect_status "$1" bash case.sh
}

expect_case 0 'expect_same <(echo a) <(echo a); expect_equal a a; expect_empty ""; expect_match y <(yes)'
expect_case 1 'expect_same <(echo a) <(echo b)'
expect_case 1 'expect_same <(true) <(true)'
expect_case 1 'expect_equal "" ""'
expect_case 1 'expect_different absent missing'
expect_case 1 'cmp <(false) <(false)'
# shellcheck disable=SC2016 # the inner case expands these
expect_case 1 'expect_equal "label $(false)" "label $(false)"'

copy() {
    cp "$work/source" copy && echo ran >>"$work/runs"
}
for text in old old new; do
    echo $text >source
    expect_equal "$(cat "$(cache_dir=$work/cache cached copy source -- copy)/copy")" $text
done
expect_equal "$(wc -l <runs)" 2
