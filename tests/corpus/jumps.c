#include <setjmp.h>
#include <stdio.h>

static jmp_buf landing;
static int (*const printers[])(const char *) = {puts, puts};

static void act(int choice)
{
    switch (choice) {
    case 0:
        printers[choice]("zero");
        break;
    case 1:
        putchar('1');
        break;
    case 2:
        printf("%d", (int)(((__int128)choice << 100) / ((__int128)choice << 98)));
        break;
    case 3:
        printers[choice - 2]("three");
        break;
    default:
        longjmp(landing, 1);
    }
}

int entry(void)
{
    static volatile int choice;
    if (setjmp(landing))
        return 42;
    for (;;)
        act(choice++);
}
