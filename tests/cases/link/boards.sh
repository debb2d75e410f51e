#!/bin/bash
# Scripts in the shapes of vendors' own. Each image boots, with its code in the memory that the script gives it.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/link.sh"
. "$root/tests/helpers/same_program.sh"
need arm-none-eabi-gcc qemu-system-arm

cat >startup.c <<'END'
#include <string.h>
extern char fast_start[], fast_end[], fast_image[], stack_top[];
int main(void);
__attribute__((noipa)) void wait_for_clock(int rounds) { while (rounds--) __asm__ volatile(""); }
__attribute__((noipa)) void set_up_clocks(void) { wait_for_clock(9); }
__attribute__((noipa)) void copy_code(void)
{
#ifdef WITH_MEMCPY
    memcpy(fast_start, fast_image, (size_t)(fast_end - fast_start));
#else
    for (volatile char *to = fast_start, *from = fast_image; to != fast_end;)
        *to++ = *from++;
#endif
}
void reset(void)
{
    set_up_clocks();
    copy_code();
    register int reason __asm__("r1") = main() ? 0 : 0x20026;
    __asm__ volatile("movs r0, #0x18; bkpt 0xab" ::"r"(reason));
}
__attribute__((section(".vectors"), used)) static void *const vectors[] = {stack_top, reset};
END
cc=(arm-none-eabi-gcc -O2 -mthumb -mcpu=cortex-m7 -ffunction-sections -fno-builtin -nostartfiles)
"${cc[@]}" -c "$root/examples/firmware/meter.c" startup.c
"${cc[@]}" -DWITH_MEMCPY -c startup.c -o copying.o
printf '%s 1000\n' low_pass read_sensor measure_block memcpy memmove wait_for_clock set_up_clocks reset >profile

boot() {
    timeout 20 qemu-system-arm -M mps2-an500 -nographic -semihosting -kernel "$1" </dev/null || fail "$1 does not boot"
}

for linker in bfd lld; do
    link=("${cc[@]}" -B"$work/linkers" -fuse-ld="$linker" meter.o)
    for board in pico esp; do
        link_twice -p profile -- "${link[@]}" startup.o -T "$root/tests/boards/$board.ld"
        expect_match 'not moved, since the linker script gives it a place of its own' stderr
        expect_same <(places plain) <(places ordered)
        boot ordered
    done
    for budget in --budget=2K --sort=calls; do
        link_twice -p profile $budget -- "${link[@]}" copying.o -T "$root/tests/boards/stm32.ld"
        expect_match 'kept out of the fast memory, since it runs before that is filled: .*memcpy' stderr
        expect_equal "$(for name in low_pass memmove memcpy wait_for_clock reset; do section_of ordered $name; done | xargs)" \
            '.itcm .itcm .text .text .text'
        boot ordered
    done
done

# Without the script, the relocations alone show what runs first.
expect_status 0 hotcold script --fragment --budget=2K -p profile meter.o copying.o
expect_match low_pass stdout
expect_no_match 'clock|reset' stdout

# A budget that is larger than the memory stays an error.
sed 's/LENGTH = 2K/LENGTH = 64/' "$root/tests/boards/stm32.ld" >small.ld
expect_status 1 hotcold link -p profile --budget=2K -- "${cc[@]}" meter.o copying.o -T small.ld -o overflowing
expect_match 'overflowed' stderr
expect_match 'lower --budget' stderr
