/* Linked beside modules that need what a static linker takes from crtbegin.o and libc_nonshared.a.
 * The build compiles it to an object and embeds that. */

int register_handler(void (*handler)(void), void *argument, void *owner) __asm__("symcheck.cxa_atexit");

/* Its address marks this link's handlers. */
char link_handle __asm__("symcheck.handle");
__attribute__((weak, alias("symcheck.handle"))) extern char dso_handle __asm__("__dso_handle");

int module_atexit(void (*handler)(void)) __asm__("atexit");

__attribute__((weak)) int module_atexit(void (*handler)(void))
{
    return register_handler(handler, 0, &link_handle);
}

/* Thread-local variables; see plan.h. */
extern char storage[] __asm__("symcheck.thread_storage");
void *storage_address(void *storage, unsigned long variable) __asm__("symcheck.thread_storage_address");
void *tls_get_addr(unsigned long variable) __asm__("symcheck.tls_get_addr");

#ifdef __x86_64__
/* Compilers do not always align the stack for this call. */
__attribute__((force_align_arg_pointer))
#endif
void *
tls_get_addr(unsigned long variable)
{
    return storage_address(storage, variable);
}

#ifdef __aarch64__
/* A TLS descriptor's resolver returns an offset from the thread pointer, and keeps every other register. */
__asm__(".macro all_registers op\n"
        "  \\op x1, x2, [sp, 16]; \\op x3, x4, [sp, 32]; \\op x5, x6, [sp, 48]; \\op x7, x8, [sp, 64]\n"
        "  \\op x9, x10, [sp, 80]; \\op x11, x12, [sp, 96]; \\op x13, x14, [sp, 112]\n"
        "  \\op x15, x16, [sp, 128]; \\op x17, x18, [sp, 144]; \\op x29, x30, [sp]\n"
        "  \\op q0, q1, [sp, 160]; \\op q2, q3, [sp, 192]; \\op q4, q5, [sp, 224]; \\op q6, q7, [sp, 256]\n"
        "  \\op q8, q9, [sp, 288]; \\op q10, q11, [sp, 320]; \\op q12, q13, [sp, 352]\n"
        "  \\op q14, q15, [sp, 384]; \\op q16, q17, [sp, 416]; \\op q18, q19, [sp, 448]\n"
        "  \\op q20, q21, [sp, 480]; \\op q22, q23, [sp, 512]; \\op q24, q25, [sp, 544]\n"
        "  \\op q26, q27, [sp, 576]; \\op q28, q29, [sp, 608]; \\op q30, q31, [sp, 640]\n"
        ".endm\n"
        ".pushsection .text\n"
        ".balign 4\n"
        ".globl symcheck.tlsdesc\n"
        ".type symcheck.tlsdesc, %function\n"
        "symcheck.tlsdesc:\n"
        "  sub sp, sp, 672\n"
        "  all_registers stp\n"
        "  bl symcheck.tls_get_addr\n"
        "  mrs x1, tpidr_el0\n"
        "  sub x0, x0, x1\n"
        "  all_registers ldp\n"
        "  add sp, sp, 672\n"
        "  ret\n"
        ".popsection\n");
#endif
