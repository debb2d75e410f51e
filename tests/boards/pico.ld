/* In the shape of the Pico SDK's script: what is excluded from flash is picked up later, to run from RAM. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 256K
  RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 256K
}
ENTRY(reset)
SECTIONS {
  .text : {
    mark_start = .;
    KEEP(*(.vectors))
    mark_header_end = .;
    *(EXCLUDE_FILE(*libgcc.a: *libc*.a:*memcpy*.o *libc*.a:*memmove*.o) .text*)
    *(.rodata*)
    . = ALIGN(4);
  } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  .data : {
    fast_start = .;
    *(.text*)
    mark_data = .;
    *(.data*)
    fast_end = .;
  } > RAM AT> FLASH
  fast_image = LOADADDR(.data);
  stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
