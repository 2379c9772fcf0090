/* Arm's MPS2 board with the AN385 image. startup.c gives the MPU the same two ranges. */
MEMORY {
    CODE (rx) : ORIGIN = 0x00000000, LENGTH = 4M
    RAM (rw) : ORIGIN = 0x21000000, LENGTH = 16M
}

ENTRY(reset)

SECTIONS {
    .text : {
        KEEP(*(.vectors))
        . = 1K; /* the MPU closes this much, to catch null pointers */
        code_start = .;
        *(.text*)
        code_end = .;
        *(.rodata* .ARM.extab*)
        . = ALIGN(4);
        constructors = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
        constructors_end = .;
    } > CODE
    .ARM.exidx : { *(.ARM.exidx*) } > CODE

    /* The stack comes first, so that an overflow leaves the RAM and faults. The fault handler has its own. */
    .stack (NOLOAD) : { . += 64K; stack_top = .; . += 4K; fault_stack_top = .; } > RAM
    .data : { data_start = .; *(.data*) data_end = .; } > RAM AT > CODE
    data_image = LOADADDR(.data);
    .bss (NOLOAD) : { bss_start = .; *(.bss* COMMON) . = ALIGN(8); end = .; } > RAM
    heap_end = ORIGIN(RAM) + LENGTH(RAM);
}
