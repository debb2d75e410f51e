#!/bin/bash
# --check and its options at their borders, and what is blamed, with and without the objects.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
. "$root/tests/helpers/audit.sh"
need gcc

# Eight hot functions of half a page need 4 pages, so 4 * 1.25 + 1 = 6 are allowed.
profile h{1..8}:1000000 c1:1 c2:1 >p
spread_over() {
    local i entries=()
    for i in {1..8}; do
        entries+=("h$i:2048")
        ((i > 2 * ($1 - 4))) || entries+=("n$i:2048")
    done
    lay_out "over-$1" "${entries[@]}"
}
for pages in 4 5 6 7; do
    spread_over $pages
    audit -p p over-$pages
    expect_equal "$(figures hot.{pages,needed_pages,allowed_pages})" "$pages 4 6"
done
audit -p p --check over-6
expect_no_match . stderr
expect_status 1 hotcold audit -p p --check over-7
expect_match '^Scattered: hot code covers 7 pages of 4 KiB and needs 4 \(spread 1.75\)' stdout
expect_match '^misplaced: [0-9]+ hot stranded' stdout
expect_match 'error: over-7: .*--max-spread allows 6; link it again' stderr
audit -p p --max-spread=1.5 over-7
expect_status 1 hotcold audit -p p --max-spread=1.49 over-7
audit -p p --max-spread=1 over-5
expect_status 1 hotcold audit -p p --max-spread=1 over-6
expect_match '^misplaced: [0-9]+ hot stranded' stdout
expect_error 'a ratio from 1 up' hotcold audit -p p --max-spread=0.9 over-4

# A failed check still writes the report.
expect_status 1 hotcold audit -p p --check --format=tsv -o report over-7
expect_match $'checks.passed\tfalse' report

# --min-match.
profile h1:750 removed:250 >stale
audit -p stale --check --min-match=75 over-4
expect_equal "$(figures checks.{passed,max_spread,min_match})" 'true true true'
expect_status 1 hotcold audit -p stale --check --min-match=75.1 --format=tsv over-4
expect_equal "$(figures checks.{passed,max_spread,min_match})" 'false true false'
expect_match 'only 75.0% of the samples match' stderr

# --expect-section. The one function outside is next to the rest, so only this check can see it.
lay_out split h1:64 h{2..8}:64:.fast
audit -p p --check split
expect_status 1 hotcold audit -p p --expect-section=.fast --format=tsv split
expect_equal "$(figures verdict checks.expect_section) $(faults)" 'wrong-section false h1=outside'
expect_match '1 of 8 hot functions lies outside .fast: h1; the first is in .text' stderr
audit -p p --expect-section=.fast --expect-section=.text split
expect_status 1 hotcold audit -p p --expect-section=.text.hot split
expect_match 'no such code section' stderr

# One stray is blamed, not the many, wherever it lies and however busy it is.
profile h1:5000000 h{2..8}:1000000 >busy
lay_out stray h1:64 idle:65536 h{2..8}:64
audit -p busy stray
expect_equal "$(figures verdict) $(faults) $(cell h1 cost)" 'mostly-well-placed h1=stranded 5000000'

# The hot attribute put c1 among the hot, and only the objects show that. Nothing excuses a fragment.
lay_out marked h1:64:.text.hot.1 c1:64:.text.hot.2 h2:64:.text.hot.3 c2:64 h2.cold:64 h3:64
audit -p p marked
expect_equal "$(faults) $(figures misplaced.excused)" 'h2.cold=intruding 2'
audit -p p marked marked.o
expect_equal "$(faults) $(figures misplaced.excused)" 'c2=intruding h2.cold=intruding 0'
expect_equal "$(cell c1 class) $(cell c1 reason)" 'hot attribute'
for option in --ignore-attributes --precedence=gcc; do
    audit -p p $option marked
    expect_equal "$(faults)" 'c1=intruding c2=intruding h2.cold=intruding'
done
echo 'keep c2' >rules
audit -p p --rules=rules marked marked.o
expect_equal "$(faults)" 'h2.cold=intruding'

# Under a budget, only what it chose must lie in the section.
profile h1:9000 h2:8000 h3:1000 >p
functions h1:64:.text.h1 h2:64:.text.h2 h3:64:.text.h3 | as --noexecstack -o budget.o
hotcold script -q -p p --budget=128 -o budget.ld budget.o
ld.bfd -e 0 -T budget.ld budget.o -o budget
audit -p p --expect-section=.text.hot --budget=128 budget budget.o
expect_status 1 hotcold audit -p p --expect-section=.text.hot budget budget.o

audit -p p --check --hot-count=99999 budget
expect_equal "$(figures verdict)" nothing-hot
