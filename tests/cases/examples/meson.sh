#!/bin/bash
# examples/meson.
# shellcheck source=../../helpers/harness.sh
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"

need meson ninja
copy_example meson
CC="hotcold link -p $PWD/../../fixtures/lisp/lisp.prof -- cc" meson setup build
expect_example_builds build/lisp ninja -C build
