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
