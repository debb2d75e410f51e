#!/bin/bash
# A few of this machine's own static libraries survive scripts/sweep.
source "$(dirname "$0")/../../helpers/renaming.sh"
need gcc

libraries=()
for name in libgcc_eh.a libz.a libm.a libc_nonshared.a libpthread.a; do
    path=$(gcc -print-file-name=$name)
    [ ! -f "$path" ] || libraries+=("$path")
done
expect_status 0 "$root/scripts/sweep" "${libraries[@]}"
expect_match "^${#libraries[@]} files: [1-9][0-9]* renamed and restored, .* 0 failed$" stdout
