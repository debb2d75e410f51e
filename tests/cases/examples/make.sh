#!/bin/bash
# examples/make.
# shellcheck source=../../helpers/harness.sh
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"

need make
copy_example make
expect_example_builds ./lisp make LDFLAGS=-fuse-ld=mold
