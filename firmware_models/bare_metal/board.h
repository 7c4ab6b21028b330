/* What the self-test needs from the machine that it runs on. */
#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The next bytes of vectors.bin. False if there are too few. */
bool board_read(void *target, size_t size);

void board_print(const char *text);

/* A counter that wraps: processor clock cycles on a Cortex-M, microseconds on the host. */
uint32_t board_ticks(void);

#endif
