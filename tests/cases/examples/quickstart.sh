#!/bin/bash
# scripts/quickstart, with the hotcold that is built already.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need gcc

HOTCOLD=$build_dir/hotcold expect_status 0 "$root/scripts/quickstart" here
expect_match '^Well placed' stdout
expect_match 'already fitted the caches' stdout
expect_match '^(No difference|The laid-out build)' stdout
expect_lisp_runs here/lisp
