#!/bin/bash
# The example in docs/ordering.md prints what that page says.
. "$(dirname "$0")/../../helpers/harness.sh"
need gcc
only_x86_64

# block LANGUAGE
block() {
    awk -v fence="\`\`\`$1" '/^```/ { is_wanted = $0 == fence; next } is_wanted' "$root/docs/ordering.md"
}
block c >example.c
block text >example.prof
block sh >commands
expect_status 0 bash -e -o pipefail commands
expect_same stdout <(block output)
