/* In the shape of STM32Cube's script, with an ITCM added: one statement for .text, and another for the rest. */
ENTRY(reset)
MEMORY
{
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 256K
  RAM (xrw) : ORIGIN = 0x20000000, LENGTH = 128K
  ITCM (xrw) : ORIGIN = 0x20200000, LENGTH = 2K
}
stack_top = ORIGIN(RAM) + LENGTH(RAM);
SECTIONS
{
  .isr_vector : { . = ALIGN(4); KEEP(*(.vectors)) } >FLASH
  .itcm :
  {
    fast_start = .;
    *(.text.hot)        /* code for fast memory */
    *(.text.hot.*)
    fast_end = .;
  } >ITCM AT> FLASH
  fast_image = LOADADDR(.itcm);
  .text :
  {
    . = ALIGN(4);
    *(.text)
    *(.text*)
    *(.glue_7)
    KEEP (*(.init))
    . = ALIGN(4);
    mark_etext = .;
  } >FLASH
  .rodata : { *(.rodata) *(.rodata*) } >FLASH
  .ARM : { *(.ARM.exidx*) } >FLASH
  /DISCARD/ : { libm.a ( * ) }
}
