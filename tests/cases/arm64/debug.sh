#!/bin/bash
# Debug information follows AArch64 code, and gdb unwinds from every instruction of split, signed and counting frames.
# shellcheck disable=SC2034,SC2154,SC2086 # the helpers share variables, and $clang is two words
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/arm64.sh
. "$root/tests/helpers/arm64.sh"
need gdb-multiarch "$build_dir/tests/debug_checker"

for compiler in $cc "$clang"; do
    for flags in '-gdwarf-4 -mbranch-protection=standard' '-gdwarf-5 -fno-asynchronous-unwind-tables -fno-unwind-tables'; do
        $compiler -O2 $flags -DSMALL -c "$programs/arm64/traps.c"
        "$build_dir/tests/debug_checker" traps.o $((++seed)) || fail "$compiler $flags"
    done
done

cat >program.c <<'END'
#include <signal.h>
#include <unwind.h>
#include "branchy.h"
SEPARATE unsigned leaf(unsigned x)
{
    unsigned sum = x;
    BRANCHY(x, sum);
    return sum;
}
unsigned (*volatile pointer)(unsigned) = leaf;
SEPARATE unsigned middle(unsigned x)
{
    unsigned sum = x;
    BRANCHY(x, sum);
    if (x & 1)
        sum += pointer(sum) * leaf(x + 2);
    return sum;
}
static unsigned signals, found;
static void *outermost;
static _Unwind_Reason_Code look(struct _Unwind_Context *context, void *unused)
{
    found += (void *)_Unwind_GetIP(context) == outermost;
    return _URC_NO_REASON;
}
static void on_signal(int number)
{
    signals++;
    _Unwind_Backtrace(look, 0);
}
int main(void)
{
    outermost = __builtin_return_address(0);
    signal(SIGUSR1, on_signal);
    return middle(21) == 0 || found != signals;
}
END
cat >steps.gdb <<'END'
set sysroot /usr/aarch64-linux-gnu
target remote socket
tbreak *middle
continue
set $end = $x30
while $pc != $end
  backtrace
  if $signals
    set $back = $pc
    set $stack = $sp
    tbreak on_signal
    signal SIGUSR1
    tbreak *$back if $sp == $stack
    continue
  end
  stepi
end
END

# step SIGNALS CPU: QEMU 7 does not tell gdb which bits hold a signature. So gdb unwinds with signing off, and then
# sends a signal at each step for libgcc to unwind with it on. GDB, QEMU and GDB_CPU name newer ones.
step() {
    rm -f socket
    timeout 120 "${QEMU:-qemu-aarch64}" -cpu "$2" -g socket ./program &
    until [ -e socket ]; do sleep 0.05; done
    ${GDB:-gdb-multiarch} -nx -batch -ex "set \$signals = $1" -x steps.gdb -ex continue ./program >gdb.log 2>&1
    wait $! || fail "$option, $2: status $?"
    [ "$(grep -c '^#0' gdb.log)" -gt 40 ] || fail "too few steps: $(tail gdb.log)"
}

$cc -O2 -g -fno-optimize-sibling-calls -mbranch-protection=pac-ret+leaf -I"$programs" -c program.c
for option in --shuffle-blocks=2 --instrument '--instrument --spare-gs'; do
    hotcold link -q --check $option -- $cc -no-pie program.o -o program
    [[ $option == *instrument* ]] || expect_match 'middle.cold|leaf.cold' <(nm program)
    step 0 "${GDB_CPU:-max,pauth=off}"
    expect_equal "$(grep -c '^#[1-9].* main ()' gdb.log)" "$(grep -c '^#0' gdb.log)"
    expect_equal "$(grep -c '^#.* middle (' gdb.log)" "$(grep -c '^#0' gdb.log)"
    step 1 max,pauth-impdef=on
done
