#!/bin/bash
# examples/make.
# shellcheck source=../harness.sh
. "$(dirname "$0")/../harness.sh"
# shellcheck source=../link.sh
. "$root/tests/link.sh"

need make
copy_example make
expect_example_builds ./lisp make LDFLAGS=-fuse-ld=mold
