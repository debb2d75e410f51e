#!/bin/bash
# scripts/quickstart, with the hotcold that is built already.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need gcc

HOTCOLD=$build_dir/hotcold expect_status 0 "$root/scripts/quickstart" here
expect_equal "$(grep -Eo '^(Scattered|Well placed)' stdout | paste -sd,)" 'Scattered,Well placed'
expect_lisp_runs here/after
[ "$(uname -m)" != x86_64 ] || expect_match '^CPU time ' stdout
