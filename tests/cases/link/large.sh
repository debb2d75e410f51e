#!/bin/bash
# In a large program, lld gets a short list, mold gets fewer output sections, and the rarest functions are left unchanged.
. "$(dirname "$0")/../../helpers/harness.sh"
need gcc ld.lld ld.mold
only_x86_64

# main calls h0 to h2999 often, in a scattered order, and r0 to r8999 once. o0 to o50999 and c0 to c9 never run.
awk 'function put(name, prefix) {
        printf ".section .text.%s%s,\"ax\"\n.type %s,@function\n%s:\n", prefix, name, name, name
        printf "test %%rsp,%%rsp\njnz 1f\n.rept 16\ninc %%eax\n.endr\n1: ret\n.size %s,.-%s\n", name, name
    }
    BEGIN {
        for (i = 0; i < 51000; i++) {
            put("o" i)
            if (i < 3000) put("h" i)
            if (i < 9000) put("r" i)
            if (i % 5100 == 0) put("c" i / 5100, "unlikely.")
        }
        print ".section .text.main,\"ax\"\n.globl main\n.type main,@function\nmain: mov $9000,%ecx\n1:"
        for (i = 0; i < 3000; i++) print "call h" i * 1237 % 3000
        print "dec %ecx\njnz 1b"
        for (i = 0; i < 9000; i++) print "call r" i
        print "xor %eax,%eax\nret\n.size main,.-main"
    }' | as --noexecstack -o large.o
hotcold link -q --instrument -- gcc -fuse-ld=lld large.o -o counting
hotcold record -q -o large.prof -- ./counting

# kinds PROGRAM: the first letters of its functions by address, each run once.
kinds() {
    nm -n "$1" | awk '$3 ~ /^[hroc][0-9]+$/ { print substr($3, 1, 1) }' | uniq | xargs
}

hotcold order -q -p large.prof large.o -o order.txt
expect_no_match '^o[0-9]' order.txt
hotcold link -q --check -p large.prof -- gcc -fuse-ld=lld large.o -o by-lld
expect_match '^h (r c|c r) o$' <(kinds by-lld | sed -E 's/( [rc])+/ r c/')

hotcold link -q --check -p large.prof -- gcc -fuse-ld=mold large.o -o by-mold
./by-mold
expect_equal "$(kinds by-mold | grep -o h)" h
ranks=$(readelf -SW by-mold | grep -c '\.text\.hot\.')
[ "$ranks" -lt 2000 ] || fail "mold made $ranks hot sections"
expect_same <(nm -nj by-lld | grep '^h[0-9]') <(nm -nj by-mold | grep '^h[0-9]')
hotcold audit -q --check -p large.prof by-mold >/dev/null

expect_status 0 hotcold link --check --blocks -p large.prof -- gcc -fuse-ld=lld large.o -o blocks
./blocks
expect_match 'rewrote 3001 functions, with 99\.9' stderr
expect_match 'left 9000 functions alone.*too seldom' stderr
