#!/bin/bash
# A Cortex-M's program counter, as QEMU traces it, as gdb and SWO tools sample it, and as people tabulate it.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/recording.sh"
need arm-linux-gnueabihf-gcc qemu-system-arm gdb

# Neither function has a branch, so QEMU runs each as one block.
cat >board.c <<'END'
volatile int sink;
__attribute__((noinline)) void often(void) { sink += 3; }
__attribute__((noinline)) void seldom(void) { sink *= 5; }
void reset(void)
{
    for (int i = 0; i < 1200; i++) {
        often();
        if (i % 100 == 0)
            seldom();
    }
#ifdef __arm__
    __asm__ volatile("movs r0, #0x18; ldr r1, =0x20026; bkpt 0xab"); /* semihosting's exit */
}
__attribute__((section(".vectors"), used)) static void *const vectors[] = {(void *)0x20001000, reset};
#else
}
int main(void) { reset(); }
#endif
END
build_board() {
    echo "SECTIONS { .vectors 0 : { KEEP(*(.vectors)) } .text $2 : { *(.text*) } .bss 0x20000000 : { *(.bss) } }" >board.ld
    arm-linux-gnueabihf-gcc -O1 -mthumb -mcpu=cortex-m7 -fno-pie -nostdlib -static -Wl,--build-id=none -T board.ld \
        board.c -o "$1" "${@:3}"
}
run_board() {
    timeout 60 qemu-system-arm -M mps2-an500 -display none -monitor none -serial none -semihosting "$@"
}
build_board board.elf 0x100000
arm-linux-gnueabihf-objcopy -O binary -R .bss board.elf board.bin

# expect_counts OFTEN SELDOM ARG...
expect_counts() {
    expect_status 0 hotcold convert "${@:3}" -o got.prof
    expect_equal "${*:3}: $(samples_of often got.prof) $(samples_of seldom got.prof)" "${*:3}: $1 $2"
}

run_board -kernel board.elf -d exec,nochain,in_asm,cpu -D named.log
expect_counts 1200 12 named.log
run_board -kernel board.bin -d exec,nochain -D bare.log
expect_counts 1200 12 --names-from=board.elf bare.log
expect_classes 'often=hot/profile' -p bare.log board.elf
expect_error 'bare.log: it has sampled addresses but no function names.*--names-from=IMAGE' hotcold show bare.log
run_board -kernel board.elf -d exec -D chained.log
expect_error 'chained.log:[0-9]+: QEMU chained.*-d exec,nochain' hotcold show chained.log

# Names outlast a relink. Addresses do not.
build_board moved.elf 0x200000
expect_counts 1200 12 --names-from=moved.elf named.log
expect_error 'addresses lie in no function of moved.elf' hotcold convert --names-from=moved.elf bare.log
expect_counts 1200 12 --names-from=moved.elf --names-from=board.elf bare.log
build_board shifted.elf 0xffff0
expect_error 'different functions in board.elf and shifted.elf' \
    hotcold convert --names-from=board.elf --names-from=shifted.elf bare.log

address_of() {
    echo $((0x$(arm-linux-gnueabihf-nm "$2" | awk -v name="$1" '$3 == name { print $1 }')))
}
often=$(address_of often board.elf) seldom=$(address_of seldom board.elf)
# shellcheck disable=SC2059 # the formats are the test's data
for form in '0x%x' '0X%08X' '%08x' '%x' '%d' '%16x' 'PC: 0x%08x' '[12.000345] pc=%08X' 'pc (/32): 0x%08x' \
    'xPSR: 0x01000000 pc: 0x%08x msp: 0x20001000' 'PeriodicPcSample { pc: Some(%d) }' '0xe000101c: %08x' \
    'Trace 0x7f001000 [0: %08x] '; do
    printf "$form\n" "$often" "$often" $((often + 2)) "$seldom" >samples
    expect_counts 3 1 --names-from=board.elf samples
done
# shellcheck disable=SC2059
for form in '0x%x %d' '%08x\t%d' '%x %d' '%d %d' '%16x %d' '0x%x,%d' '"0x%x";%d' '0x%x: %d' '| 0x%x | %d |'; do
    printf "$form\n" "$often" 5000 "$seldom" 7 >samples
    expect_counts 5000 7 --names-from=board.elf samples
done
printf '%08x\n' "$often" "$often" "$seldom" | sort | uniq -c >samples
expect_counts 2 1 --names-from=board.elf samples
printf 'Bench run\n\nTime,PC\n0.5,0x%x\n1.0,Sleep\n1.5,0x%x\n2.0,0x%x\n' "$often" "$seldom" "$often" >samples
expect_counts 2 1 --names-from=board.elf samples
printf 'Samples;Address\n5.000;%x\n7;%x\n900;1fff0000\n' "$often" "$seldom" >samples
expect_counts 5000 7 --names-from=board.elf samples
expect_match 'left out \[outside the image\] \(15.2%\)' stderr

printf '0x%x 5\n0x%x 6\n0x%x\n' "$often" "$often" "$seldom" >samples
expect_error 'samples:3: expected an address and a whole count' hotcold convert --names-from=board.elf samples
build_board low.elf 0x10
echo '16 20' >samples
expect_error 'cannot tell which numbers are the addresses' hotcold convert --names-from=low.elf samples
# Functions whose names are hex digits stay functions.
printf 'f1 10\nface 20\nadd 30\n' >samples
expect_equal "$(samples_of face samples)" 20

# gdb on this machine prints what it prints for a board.
gcc -O1 -g -no-pie board.c -o host
# shellcheck disable=SC2016 # gdb's variables
for command in 'print $pc' 'print/x $pc' 'x/i $pc' 'info registers pc' backtrace; do
    printf 'break *often\nbreak *seldom\nrun\nset $n = 0\nwhile $n++ < 10\n%s\ncontinue\nend\n' "$command" >script.gdb
    gdb "${gdb_options[@]}" -x script.gdb ./host >gdb.log 2>&1 || skip "gdb may not trace here"
    expect_counts 9 1 --names-from=host gdb.log
done
expect_match '^\[main:0 @ reset:0 @ often\]:9:' got.prof
