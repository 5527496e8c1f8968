/* Joins the sections that each function has to itself. Their names, headers and
 * relocations would otherwise be a quarter of the archive. */
SECTIONS {
  .text : { *(.text .text.*) }
  .rodata : { *(.rodata .rodata.*) }
  .data.rel.ro : { *(.data.rel.ro .data.rel.ro.*) }
  .gcc_except_table : { *(.gcc_except_table .gcc_except_table.*) }
}
