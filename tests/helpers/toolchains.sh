# shellcheck shell=bash
# For the cases about what compilers' options add to an object. Source it after harness.sh.
# shellcheck disable=SC2154,SC2034 # harness.sh sets root, and the cases use these

# shellcheck source=blocks.sh
. "$root/tests/helpers/blocks.sh"
only_x86_64
new_tools=$root/build/new-tools/bin/x86_64-conda-linux-gnu
arm_gcc=aarch64-linux-gnu-gcc
arm_clang='clang-22 --target=aarch64-linux-gnu'
need clang-19 clang-22 $arm_gcc qemu-aarch64 "$new_tools-gcc"
use_linker lld ld.lld-22
export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu

# compile_lisp 'CC FLAG...': leaves only its objects in the folder, and sets $runner for them.
compile_lisp() {
    local words
    read -ra words <<<"$1"
    rm -f ./*.o
    lisp_objects "$(cksum <<<"$1" | cut -d' ' -f1)" "${words[@]}" -w
    runner=()
    [[ $1 != *aarch64* ]] || runner=(qemu-aarch64 -cpu 'max,pauth-impdef=on')
}

# each_kind_of_link CHECK LINK...: links the Lisp interpreter shuffled, counting and laid out, and calls CHECK on each.
each_kind_of_link() {
    link_both "${@:2}"
    expect_lisp_runs "${runner[@]}" ./shuffled
    "$1" shuffled
    expect_status 0 hotcold link --instrument -- "${@:2}" -o counting
    expect_no_match 'warning|error' stderr
    rm -rf counts
    HOTCOLD_COUNTS=counts expect_lisp_runs "${runner[@]}" ./counting
    "$1" counting
    hotcold record -q --from=counts -o counted.prof
    expect_status 0 hotcold link --blocks -p counted.prof -- "${@:2}" -o fast
    expect_no_match 'warning|error' stderr
    expect_match ' eval\.cold' <(nm fast)
    expect_lisp_runs "${runner[@]}" ./fast
    "$1" fast
}

# For awk.
awk_hex='
function hex(text, value, i) {
    sub(/^0x/, "", text)
    text = tolower(text)
    for (i = 1; i <= length(text); i++)
        value = 16 * value + index("0123456789abcdef", substr(text, i, 1)) - 1
    return value + 0
}'
