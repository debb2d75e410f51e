#!/bin/bash
# Sections that need one another stay together: by falling through, by constants, by short branches or by markers.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/link.sh"
. "$root/tests/helpers/same_program.sh"
need qemu-arm qemu-aarch64 qemu-riscv64 {arm-linux-gnueabihf,aarch64-linux-gnu,riscv64-linux-gnu}-gcc xtensa-lx106-elf-ld

# section NAME INSTRUCTIONS
section() {
    printf '.section .text.%s,"ax"\n.balign %s\n.globl %s\n.type %s,%%function\n%s: %s\n.size %s,.-%s\n' \
        "$1" "${alignment:-1}" "$1" "$1" "$1" "$2" "$1" "$1"
}

assemble() {
    "${2:-gcc}" -Wa,--noexecstack -xassembler -c - -o "$1"
}

echo 'int value(void); __attribute__((cold)) int rare(void) { return 1; } int main(void) { return value() != 42; }' >main.c
gcc -O2 -ffunction-sections -c main.c
printf 'main 1000\nvalue 900\n' >profile
# shellcheck disable=SC2016 # assembly
{
    { section before ret && section value 'mov $40, %eax' && section tail 'add $2, %eax; ret'; } | assemble named.o
    { section value 'mov $40, %eax' && printf '.section .text.nameless,"ax"\nadd $2, %%eax; ret\n'; } | assemble nameless.o
    section value 'mov $40, %eax' | assemble first.o
    section tail 'add $2, %eax; ret' | assemble second.o
}
for objects in named.o nameless.o 'first.o second.o'; do
    read -ra inputs <<<"$objects main.o"
    for linker in "${linkers[@]}"; do
        link_twice -p profile --blocks -- gcc -fuse-ld="$linker" "${inputs[@]}"
        ./ordered
    done
    in_every_layout true gcc -p profile
done
# The two take 9 bytes, and count as one.
expect_classes 'value=hot/profile' -p <(echo 'value 9') --budget=9 named.o
expect_classes 'value=neutral/budget' -p <(echo 'value 9') --budget=8 named.o

alignment=2
for case in 'aarch64-linux-gnu:aarch64:mov w0, 40:add w0, w0, 2; ret' 'riscv64-linux-gnu:riscv64:li a0, 40:addi a0, a0, 2; ret' \
    'arm-linux-gnueabihf:arm:mov r0, #40:add r0, #2; bx lr'; do
    IFS=: read -r target machine head tail <<<"$case"
    { section value "$head" && section tail "$tail"; } | assemble cross.o "$target-gcc"
    "$target-gcc" -O2 -ffunction-sections -c main.c -o cross-main.o
    link_twice -p profile -- "$target-gcc" -static cross.o cross-main.o
    "qemu-$machine" ./ordered
done

# glibc's system calls reach a helper by a branch that no veneer may, or can, lengthen.
alignment=4
far_program() {
    for i in 1 2 3 4; do section pad$i ".space $(($2 << 18))"; done | assemble pad.o "$1"
    "$1" -O2 -ffunction-sections -c system.c
}
echo 'int write(int, const void *, unsigned long), sched_yield(void); int main(void) { write(1, "hello", 5); return sched_yield(); }' >system.c
printf 'main 1000\nwrite 1000\nsched_yield 1000\n' >system.prof
far_program arm-linux-gnueabihf-gcc 36
link_twice -p system.prof -- arm-linux-gnueabihf-gcc -static -fuse-ld=lld -B"$work/linkers" system.o pad.o
expect_match 'not moved, since a short branch joins it' stderr
expect_same_run qemu-arm
far_program riscv64-linux-gnu-gcc 2
link_twice -p system.prof -- riscv64-linux-gnu-gcc -static system.o pad.o
expect_same_run qemu-riscv64

# Xtensa loads constants only from a little way back.
for name in mix idle; do
    printf '.section .text.%s,"ax"\n.literal .L%s, 1234567\n.align 4\n.globl %s\n.type %s,@function\n%s: l32r a2, .L%s; ret\n.size %s,.-%s\n' \
        $name $name $name $name $name $name $name $name
done | xtensa-lx106-elf-as -o xtensa.o
echo 'mix 1000' >mix.prof
board() {
    echo "SECTIONS { .iram 0x40100000 : { $1 } .text 0x40210000 : { *(.literal .text .literal.* .text.*) } }" >board.ld
}
board 'INCLUDE fast.ld'
expect_status 0 hotcold script --fragment --budget=1K -p mix.prof xtensa.o -o fast.ld
expect_match 'used by 2 sections' stderr
xtensa-lx106-elf-ld -e mix -T board.ld xtensa.o -o scripted
board '*(.text.hot .text.hot.*)'
hotcold rename -q -p mix.prof xtensa.o -o renamed.o
xtensa-lx106-elf-ld -e mix -T board.ld renamed.o -o renamed
link_twice -p mix.prof -- xtensa-lx106-elf-ld -e mix -T board.ld xtensa.o
for image in scripted renamed ordered; do
    expect_equal "$(section_of $image mix) $(section_of $image idle)" '.iram .text'
done

# OCaml's runtime knows moved code by two markers. mold cannot place them, so there it is not moved.
{
    for name in caml_hot__code_begin caml_hot__code_end; do
        printf '.section .text.caml.%s,"ax"\n.globl %s\n%s:\n' $name $name $name
    done
    for name in caml_{a,b,c,d}; do section "$name" ret | sed 's/\.text\./.text.caml./'; done
} | assemble ocaml.o
printf 'caml_b 1000\nmain 900\ncaml_d 800\n' >ocaml.prof
for linker in "${linkers[@]}"; do
    link_twice -p ocaml.prof -- gcc -fuse-ld="$linker" ocaml.o named.o main.o
    inside=$(for name in caml_{a,b,c,d} main; do
        (($(address_of ordered "$name") < $(address_of ordered caml_hot__code_begin) ||
            $(address_of ordered "$name") >= $(address_of ordered caml_hot__code_end))) || echo "$name"
    done | xargs)
    if [ "$linker" = mold ]; then expect_empty "$inside"; else expect_equal "$inside" 'caml_b caml_d'; fi
done
