#!/bin/bash
# examples/meson.
# shellcheck source=../harness.sh
. "$(dirname "$0")/../harness.sh"
# shellcheck source=../link.sh
. "$root/tests/link.sh"

need meson ninja
copy_example meson
CC="hotcold link -p $PWD/../../fixtures/lisp/lisp.prof -- cc" meson setup build
expect_example_builds build/lisp ninja -C build
