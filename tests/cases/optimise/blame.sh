#!/bin/bash
# A test that fails is traced to its functions, and the printed rules mend it.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/optimise.sh"

# Two functions in two outputs must stay whole.
test='! nm app libwork.so | grep -E " (main|work)\.cold"'
expect_status 1 hotcold optimise --train='./app ./plugin.so' --test="$test" -- make -s
expect_match 'error: libwork.so, app: the test fails when' stderr
expect_equal "$(grep ^keep stdout | sort | paste -sd,)" 'keep main,keep work'
expect_plain app libwork.so plugin.so dist/app
make -q
grep ^keep stdout >rules

rm app ./*.so
expect_status 0 hotcold optimise -p hotcold.prof --rules=rules --test="$test" -- make -s
expect_laid_out plugin.so

rm app ./*.so
expect_status 1 hotcold optimise -p hotcold.prof --test='! readelf -SW plugin.so | grep -F .hotcold.blocks' -- make -s
expect_match 'plugin.so: the test fails even if no function that ran is changed' stderr
expect_plain plugin.so
