/* The computer that exported the model. */
#include <stdio.h>
#include <time.h>

#include "board.h"

bool board_read(void *target, size_t size)
{
    static FILE *file;
    if (!file)
        file = fopen("vectors.bin", "rb");
    return file && fread(target, 1, size, file) == size;
}

void board_print(const char *text)
{
    fputs(text, stdout);
}

uint32_t board_ticks(void)
{
    return (uint32_t)(clock() * 1000000ull / CLOCKS_PER_SEC);
}
