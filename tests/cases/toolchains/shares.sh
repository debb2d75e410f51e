#!/bin/bash
# No ordinary option, and no distribution's defaults, take more than 5% off the share of functions that are rewritten.
# It prints a table. With PROGRAM=duktape it takes that in place of the Lisp interpreter, and half an hour.
# shellcheck disable=SC2086,SC2154 # options are several words, and the helpers share variables
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/toolchains.sh
. "$root/tests/helpers/toolchains.sh"

if [ "${PROGRAM:-}" = duktape ]; then
    sources=(/usr/share/duktape/duktape.c "$root/bench/programs/duktape.c")
    arguments=("$root/bench/programs/script.js" 1)
else
    sources=("$lisp"/*.c)
    arguments=("$lisp/train.lisp")
fi

echo '__attribute__((weak)) volatile int odd; __attribute__((weak)) int before(void) { return odd; }' |
    tee aligned.h >opaque.h
echo '__attribute__((weak, aligned(128))) int aligned(int x) { return x ? 5 : odd; }' >>aligned.h
cat >>opaque.h <<'END'
#ifdef __x86_64__
__attribute__((weak)) void opaque(void) { __asm__("jmp 1f; .byte 0x06, 0x07, 0xd6; 1:"); }
#else
__attribute__((weak)) void opaque(void) { __asm__("b 1f; .word 0xffffffff; 1:"); }
#endif
END

# measure 'CC FLAG...' 'LINK FLAG...': sets $share, in hundredths of a percent.
measure() {
    local runner=() i
    [[ $1 != *aarch64* ]] || runner=(qemu-aarch64 -cpu 'max,pauth-impdef=on')
    rm -rf ./*.o ./*.dwo
    for i in "${!sources[@]}"; do
        $1 -w -I/usr/share/duktape -c "${sources[i]}" -o "$i.o"
    done
    link_both $1 $2 ./*.o -lm
    share=$(sed -n 's/.*rewrote .* with \([0-9]*\)\.\([0-9]*\)% of.*/\1\2/p' stderr)
    mv stderr summary
    # No processor or emulator here has these instructions, so there the checker alone vouches for the result.
    [[ $1 =~ arrowlake|diamondrapids|novalake|apxf ]] && return
    "${runner[@]}" ./plain "${arguments[@]}" >plain.out 2>&1
    "${runner[@]}" ./shuffled "${arguments[@]}" >shuffled.out 2>&1
    expect_same plain.out shuffled.out
}

# with 'CC FLAG...' 'LINK FLAG...' 'OPTION...'...
with() {
    local options base
    measure "$1" "$2"
    base=$share
    [ "$base" -gt 9000 ] || fail "$1: $(cat summary)"
    for options in "${@:3}"; do
        measure "$1 ${options#*: }" "$2"
        printf '| %s | %s | %d.%02d%% | %d.%02d%% |\n' "${1##*/}" "${options%%: *}" $((base / 100)) $((base % 100)) \
            $((share / 100)) $((share % 100))
        [ $((100 * share)) -ge $((95 * base)) ] || note_failure "$1 $options: $(cat summary)"
    done
}

# From scripts/Dpkg/Vendor/Debian.pm and Ubuntu.pm in dpkg, the macros of redhat-rpm-config, and makepkg.conf in Arch's
# devtools. Fedora's specs files come to -fPIE and annobin, whose notes the assembler can write too.
debian='-g -fstack-protector-strong -fstack-clash-protection -Wformat -Wdate-time -D_FORTIFY_SOURCE=2 -Wl,-z,relro'
ubuntu="${debian/=2/=3} -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -flto=auto -ffat-lto-objects -Wl,-Bsymbolic-functions"
fedora='-flto=auto -ffat-lto-objects -fexceptions -g -grecord-gcc-switches -pipe -Wp,-U_FORTIFY_SOURCE,-D_FORTIFY_SOURCE=3
    -Wp,-D_GLIBCXX_ASSERTIONS -fPIE -fstack-protector-strong -Wa,--generate-missing-build-notes=yes -fasynchronous-unwind-tables
    -fstack-clash-protection -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -Wl,-z,relro,--as-needed,-z,now,--build-id=sha1'
arch='-march=x86-64 -mtune=generic -pipe -fno-plt -fexceptions -Wp,-D_FORTIFY_SOURCE=3 -fstack-clash-protection -fcf-protection
    -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -g -flto=auto -Wl,-O1,--sort-common,--as-needed,-z,relro,-z,now'
packed=-Wl,-z,pack-relative-relocs
odd=("aligned(128): -include aligned.h" "data in a function: -include opaque.h")
patches=-fpatchable-function-entry
crel='CREL: -Wa,--crel,--allow-experimental-crel -Qunused-arguments'
ubsan='-fsanitize=undefined: -fsanitize=undefined -fsanitize-trap=all -fno-sanitize=pointer-overflow,float-cast-overflow,shift'

echo '| Compiler | Option | Functions rewritten without | With |'
echo '|---|---|---|---|'
with 'gcc -O2' '' -Wa,--gsframe '-g -gsplit-dwarf' -gdwarf-2 $patches=5,2 "${odd[@]}" -Wa,-mbranches-within-32B-boundaries
with "$new_tools-gcc -O2" '' -Wa,--gsframe -march={arrowlake,diamondrapids,novalake} "Debian: $debian -fcf-protection" \
    "Ubuntu: $ubuntu -fcf-protection" "Fedora: $fedora -fcf-protection -mtls-dialect=gnu2 $packed" "Arch: $arch $packed"
with 'clang-22 -O2' -fuse-ld=lld '-g -gsplit-dwarf' -gdwarf-3 -march=diamondrapids $patches=16,8 -fbasic-block-address-map \
    "$ubsan" "$crel"
with "$arm_gcc -O2" '' -Wa,--gsframe '-gdwarf-4 -gsplit-dwarf' -gdwarf-3 $patches=4,2 "${odd[@]}" \
    "Debian: $debian -mbranch-protection=standard" "Ubuntu: $ubuntu -mbranch-protection=standard" \
    "Fedora: $fedora -mbranch-protection=standard"
with "$arm_clang -O2" -fuse-ld=lld '-g -gsplit-dwarf' $patches=2 -fbasic-block-address-map "$ubsan" "$crel"
