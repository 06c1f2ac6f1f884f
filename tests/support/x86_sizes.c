/* x86-sizes: for each line of hexadecimal digits, prints how long the instruction is that it starts with. */
#include "core/format/x86.h"

#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        uint8_t code[sizeof line] = {0};
        for (size_t i = 0; i < strlen(line) / 2; i++)
            code[i] = (uint8_t)strtoul((char[]){line[2 * i], line[2 * i + 1], 0}, NULL, 16);
        printf("%d\n", sc_x86_decode((sc_bytes){code, sizeof code}, 0).size);
    }
    return 0;
}
