/* LLVM's constructors cost more than a check that needs no link. This takes them out of start-up, and
 * sc_jit_start runs them. */
SECTIONS
{
    .llvm_constructors : ALIGN(8)
    {
        HIDDEN(sc_llvm_constructors = .);
        KEEP(*libLLVM*.a:*(.init_array))
        HIDDEN(sc_llvm_constructors_end = .);
    }
}
INSERT AFTER .init_array;
