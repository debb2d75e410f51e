/* QEMU's mps2-an500. Its second RAM plays a tiny ITCM, so that not everything fits. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 256K
  DTCM (rw) : ORIGIN = 0x20000000, LENGTH = 32K
  ITCM (rx) : ORIGIN = 0x20200000, LENGTH = 448
}

ENTRY(reset)

SECTIONS {
  .vectors : { KEEP(*(.vectors)) } > FLASH

  /* This offers hot code a place. A section goes to the first statement that matches it, so it comes before .text. */
  .itcm : {
    itcm_start = .;
    *(.text.hot .text.hot.*)
    itcm_end = .;
  } > ITCM AT > FLASH
  itcm_image = LOADADDR(.itcm);

  .text : { *(.text .text.*) *(.rodata .rodata.*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH

  stack_top = ORIGIN(DTCM) + LENGTH(DTCM);
}
