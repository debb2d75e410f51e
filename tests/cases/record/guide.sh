#!/bin/bash
# The commands in docs/guide.md, run as they stand.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need gcc valgrind

mkdir fixtures
cp -r "$lisp" fixtures
chmod -R u+w fixtures
awk '/^```/ { is_code = $0 == "```sh"; next } is_code' "$root/docs/guide.md" >commands
expect_status 0 bash -e commands
expect_no_match 'warning|error' stderr
expect_match '^Better than before' stdout
expect_match '<html' guide/audit.html
expect_lisp_runs guide/after
