# Profiles a Cortex-M7 program under QEMU, fills its ITCM with the functions that cover the most samples, and boots it.
HOTCOLD = hotcold
CROSS_CC = arm-none-eabi-gcc
CROSS_FLAGS = -O2 -g -mthumb -mcpu=cortex-m7 -ffunction-sections
QEMU = qemu-system-arm -M mps2-an500 -nographic -semihosting
# The size of ITCM in board.ld.
BUDGET = 448

objects = startup.o meter.o
link = $(CROSS_CC) $(CROSS_FLAGS) -nostartfiles $(LDFLAGS) -T board.ld $(objects)

boot: meter.elf
	$(QEMU) -kernel $<

meter.elf: $(objects) board.ld meter.prof
	$(HOTCOLD) link --check -p meter.prof --budget=$(BUDGET) -- $(link) -o $@
	$(HOTCOLD) audit -q -p meter.prof --check --expect-section=.itcm -o audit.txt $@

# On a real board, samples of the program counter from a debug probe take the place of the trace.
meter.prof: | plain.elf
	$(QEMU) -kernel plain.elf -singlestep -d exec,nochain -D trace.log
	$(HOTCOLD) convert --names-from=plain.elf trace.log -o $@
	rm trace.log

plain.elf: $(objects) board.ld
	$(link) -o $@

%.o: %.c
	$(CROSS_CC) $(CROSS_FLAGS) -c $< -o $@

clean:
	rm -f meter.elf plain.elf meter.prof audit.txt $(objects)

.PHONY: boot clean
.DELETE_ON_ERROR:
