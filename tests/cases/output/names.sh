#!/bin/bash
# Names that trap scripts and order files, linked by every mechanism.
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
. "$root/tests/helpers/layout.sh"
need gcc

# Each kind of name comes three times, hot, ordinary and cold, so that the input order is the wrong one.
names=('dollar$' 'größe' 'a b' 'a,b;(c)@<d>#' 'st*r' 'wh?t' 'br[a]cket' 'x_unlikely')
for name in "${names[@]}"; do
    for class in H N C; do
        printf '.section ".text.%s","ax",@progbits\n.type "%s",@function\n"%s": ret\n.size "%s",1\n' \
            "$class$name" "$class$name" "$class$name" "$class$name"
    done
done >names.s
# These match the globs that the names above would be if they were not escaped.
for name in Hstar Hwhat Hbracket; do
    printf '.section .text.%s,"ax",@progbits\n.type decoy_%s,@function\ndecoy_%s:\n.type %s,@function\n%s: ret\n' \
        $name $name $name $name $name
done >>names.s
gcc -Wa,--noexecstack -c names.s
echo 'int main(void) { return 0; }' | gcc -xc -c - -o main.o
for name in "${names[@]}"; do
    profile "H$name:100"
done >p
echo 'cold C*' >rules

check_names() {
    nm -n "$1" | awk '$2 == "t" && $3 ~ /^(H|N|C|decoy_)/ && $3 !~ /^H(star|what|bracket)$/ { print substr($3, 1, 1) $3 }' >all
    expect_equal "$(grep -c ^H all)" ${#names[@]}
    expect_equal "$1 $(cut -c1 all | uniq | grep -c H)" "$1 1"
    # GNU ld takes any name that ends in _unlikely for cold, and gold cannot list a glob character last.
    [[ $1 == order-gold ]] || expect_equal "$1 $(grep -v Nx_unlikely all | cut -c1 | uniq | grep -c C)" "$1 1"
}
inputs=(names.o main.o)
in_every_layout check_names gcc -p p --rules=rules
expect_status 0 hotcold order --linker=gold -p p --rules=rules names.o
expect_match 'not moved.*Cst\*r of names.o.*hotcold rename' stderr

# Functions named like prefixes, a user's section, assembly without types or sizes, and a kept function.
cat >traps.c <<'EOF'
#define DEFINE(name, ...) __attribute__((noipa, ##__VA_ARGS__)) int name(void) { return __COUNTER__; }
DEFINE(h1) DEFINE(n1) DEFINE(c1) DEFINE(unlikely) DEFINE(n2) DEFINE(startup) DEFINE(hot) DEFINE(kept) DEFINE(c2)
DEFINE(promoted, cold) DEFINE(demoted, hot) DEFINE(n3) DEFINE(placed, section("mine")) DEFINE(h2)
extern char __start_mine[], __stop_mine[];
__asm__(".section .text.bare,\"ax\",@progbits\n.globl bare\nbare: ret\n.previous");
int main(void) { char *volatile start = __start_mine; return start != (char *)placed || start >= __stop_mine; }
EOF
gcc -O2 -ffunction-sections -c traps.c
profile h1:9 h2:9 unlikely:9 startup:9 promoted:9 placed:9 kept:9 bare:9 >p
printf 'cold c?\ncold hot\ncold demoted\nkeep kept\n' >rules
check() {
    local hot='h[12]|unlikely|startup|promoted' cold='c[12]|hot|demoted' address
    expect_together "$1" "$hot" "n[123]|kept|$cold"
    if [ "$1" = order-gold ]; then
        # Its list cannot name a file, and other objects' .text.hot must stay hot.
        expect_match 'not moved.*: hot of traps.o' stderr
        cold='c[12]|demoted'
    fi
    expect_together "$1" "$cold" "n[123]|kept|$hot"
    expect_equal "$(section_of "$1" placed)" mine
    address=$(address_of "$1" bare)
    expect_equal "$1 $((address < $(address_of "$1" n1)))" "$1 $(($(address_of "$1" h1) < $(address_of "$1" n1)))"
    expect_match 'not moved, being in a user section: placed in mine of traps.o' stderr
}
inputs=(traps.o)
in_every_layout check gcc -p p --rules=rules
