/* Any Cortex-M from reset, with no vendor library. Files and text go through the debugger, by semihosting. */
#include <string.h>

#include "board.h"
#include "edge_inspect.h"

enum { SYS_OPEN = 0x01, SYS_WRITE0 = 0x04, SYS_READ = 0x06, SYS_EXIT_EXTENDED = 0x20 };
enum { READ_BINARY = 1, APPLICATION_EXIT = 0x20026, EXIT_FAULT = 3 };
enum { OWN_STACK_BYTES = 256 };

#define SYSTICK_CONTROL (*(volatile uint32_t *)0xE000E010)
#define SYSTICK_RELOAD (*(volatile uint32_t *)0xE000E014)
#define SYSTICK_CURRENT (*(volatile uint32_t *)0xE000E018)
#define SYSTICK_ON_WITH_INTERRUPT 7u
#define SYSTICK_PERIOD (1u << 24)

extern char data_start[], data_end[], data_in_flash[], bss_start[], bss_end[];
int main(void);

__attribute__((section(".stack"))) static uint64_t stack[(EDGE_INSPECT_STACK_BYTES + OWN_STACK_BYTES) / 8];
static volatile uint32_t periods;

static int semihost(int operation, const void *arguments)
{
    register int r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

static void finish(int status)
{
    for (;;)
        semihost(SYS_EXIT_EXTENDED, (uintptr_t[]){APPLICATION_EXIT, (uintptr_t)status});
}

bool board_read(void *target, size_t size)
{
    static const char name[] = "vectors.bin";
    static int file = -1;
    if (file < 0)
        file = semihost(SYS_OPEN, (uintptr_t[]){(uintptr_t)name, READ_BINARY, sizeof name - 1});
    return file >= 0 && semihost(SYS_READ, (uintptr_t[]){(uintptr_t)file, (uintptr_t)target, size}) == 0;
}

void board_print(const char *text)
{
    semihost(SYS_WRITE0, text);
}

uint32_t board_ticks(void)
{
    uint32_t before, left;
    do {
        before = periods;
        left = SYSTICK_CURRENT;
    } while (before != periods);
    return before * SYSTICK_PERIOD + (SYSTICK_PERIOD - left) % SYSTICK_PERIOD;
}

void reset(void)
{
    memcpy(data_start, data_in_flash, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    SYSTICK_RELOAD = SYSTICK_PERIOD - 1;
    SYSTICK_CURRENT = 0;
    SYSTICK_CONTROL = SYSTICK_ON_WITH_INTERRUPT;
    finish(main());
}

static void fault(void)
{
    board_print("processor fault\n");
    finish(EXIT_FAULT);
}

static void systick(void)
{
    periods++;
}

__attribute__((section(".vectors"), used)) static const struct {
    void *stack_top;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void), (*unused[11])(void), (*systick)(void);
} vectors = {stack + sizeof stack / sizeof *stack, reset, fault, fault, {0}, systick};
