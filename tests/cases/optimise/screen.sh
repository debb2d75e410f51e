#!/bin/bash
# The last screen: where the work lay, and what the layout gains.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/optimise.sh"

make -s libwork.so plugin.so
expect_status 0 hotcold optimise --train='./app ./plugin.so 30000000' \
    --measure='! nm app | grep -q main.cold || sleep 0.1' -- make -s app
expect_match '^The laid-out build is slower than the plain build: it takes .* more wall time\.$' stdout
expect_laid_out app
make -q app
! grep -q 'gives no timer samples' stdout || skip "the kernel gives no timer samples"
expect_match "^[1-9][0-9]% of the training's work lay in libraries that the build did not link: .*libwork.so [0-9]+%" stdout
