#!/bin/bash
# --max-depth and --min-count fold contexts and inlinees, and keep every sample.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/profiles.sh"

printf '%s\n' '[a:1 @ b:2 @ c]:6:1' ' 1: 6' '[x:1 @ b:2 @ c]:7:2' ' 1: 3 d:3' ' 2: 4' '[a:1 @ b]:2:1' ' 1: 2' \
    ' !Attributes: 1' '[b]:1:1' ' 1: 1' >contexts
expect_text '[b:2 @ c]:13:3\n 1: 9 d:3\n 2: 4\n[a:1 @ b]:2:1\n 1: 2\n !Attributes: 1\n[b]:1:1\n 1: 1\n' \
    --max-depth=2 contexts
expect_text '[c]:13:3\n 1: 9 d:3\n 2: 4\n[b]:3:2\n 1: 3\n' --max-depth=1 contexts
expect_text '[x:1 @ b:2 @ c]:7:2\n 1: 3 d:3\n 2: 4\n[c]:6:1\n 1: 6\n[b]:3:2\n 1: 3\n' --min-count=7 contexts
# The depth is cut first, and the two contexts of c are then warm together.
expect_text '[b:2 @ c]:13:3\n 1: 9 d:3\n 2: 4\n[b]:3:2\n 1: 3\n' --min-count=10 --max-depth=2 contexts

# An inlinee becomes a call.
printf '%s\n' 'a:111:1' ' 1: 1' ' 2: b:110' '  0: 10' '  3: c:100' '   0: 40' '   1: 60' >nested
expect_text 'c:100:40\n 0: 40\n 1: 60\na:11:1\n 1: 1\n 2: b:10\n  0: 10\n  3: 0 c:40\n' --max-depth=2 nested
cp stdout wanted.2
hotcold convert --min-count=101 nested -o got
expect_same got wanted.2

# Counts that the function's own record has already are not added again.
printf '%s\n' 'a:9:1' ' 1: 1' ' 2: b:8' '  0: 8' '  !Attributes: 4' 'b:8:8' ' 0: 8' >copied
expect_text 'b:8:8\n 0: 8\na:1:1\n 1: 1\n 2: 0 b:8\n' --max-depth=1 copied

# The sum of the records' totals, and each function's samples.
holdings() {
    awk -F: '/^[^ ]/ { sum += $(NF - 1) } END { printf "%.0f\n", sum }' "$1"
    hotcold show --top=40 "$1" | awk '$1 ~ /%$/ { print $2, $4 }'
}

for shape in nested contexts; do
    random_profile 7 300 $shape | hotcold convert - -o whole
    holdings whole >wanted
    for option in --max-depth={1,2,3} --min-count={100,100000}; do
        hotcold convert "$option" whole -o folded
        holdings folded >got
        expect_same got wanted
        if cmp -s folded whole; then
            fail "$option folded nothing in a $shape profile"
        fi
    done
done
expect_error 'max-depth must be at least 1' hotcold convert --max-depth=0 nested
