/* In the shape of ESP-IDF's generated script: named libraries and functions go to IRAM, and flash excludes them. */
MEMORY {
  iram0_0_seg (RX) : org = 0x20200000, len = 0x8000
  irom0_0_seg (RX) : org = 0x00000000, len = 0x40000
}
ENTRY(reset)
PROVIDE(stack_top = 0x20010000);
SECTIONS {
  .flash.vectors : { KEEP(*(.vectors)) } > irom0_0_seg
  .iram0.text : ALIGN(4) {
    fast_start = ABSOLUTE(.);
    *(.iram1 .iram1.*)
    *libc*.a:*memmove*.*(.literal .literal.* .text .text.*)
    *meter.*(.literal.low_pass .text.low_pass)
    fast_end = ABSOLUTE(.);
  } > iram0_0_seg AT > irom0_0_seg
  fast_image = LOADADDR(.iram0.text);
  .flash.text : {
    mark_stext = .;
    *(EXCLUDE_FILE(*libc*.a:*memmove*.*) .literal EXCLUDE_FILE(*libc*.a:*memmove*.*) .text EXCLUDE_FILE(*libc*.a:*memmove*.*) .text.*)
    mark_etext = .;
    *(.rodata*)
  } > irom0_0_seg
  .ARM.exidx : { *(.ARM.exidx*) } > irom0_0_seg
}
