/* A Cortex-M7 that boots from external flash. Its ITCM is tiny here, so that not everything fits. */
MEMORY {
  ITCM (rx) : ORIGIN = 0x00000400, LENGTH = 320
  DTCM (rw) : ORIGIN = 0x20000000, LENGTH = 32K
  FLASH (rx) : ORIGIN = 0x60000000, LENGTH = 256K
}

ENTRY(reset)

SECTIONS {
  .vectors : { KEEP(*(.vectors)) } > FLASH

  /* A section goes to the first rule that matches it, so this must come before *(.text.*). */
  .itcm : {
    INCLUDE itcm.ld
  } > ITCM AT > FLASH
  itcm_start = ADDR(.itcm);
  itcm_end = ADDR(.itcm) + SIZEOF(.itcm);
  itcm_image = LOADADDR(.itcm);

  .text : { *(.boot) *(.text .text.*) *(.rodata .rodata.*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH

  stack_top = ORIGIN(DTCM) + LENGTH(DTCM);
}
