/* Runs a sketch on a simulated Uno. For each line "MILLISECONDS BUTTON HEX": sends those bytes at 115200 baud,
   runs on for that long, and prints ">PIN7 PIN8 HEX", with the bytes that the sketch sent meanwhile. */
#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_elf.h>
#include <stdio.h>

enum { HERTZ = 16000000, CYCLES_PER_BYTE = HERTZ / 11520 };

static avr_t *uno;
static char sent[1024];
static size_t sent_length;

static void keep(avr_irq_t *irq, uint32_t byte, void *unused)
{
    if (sent_length + 3 < sizeof sent)
        sent_length += sprintf(sent + sent_length, "%02x", byte);
}

static void run(avr_cycle_count_t cycles)
{
    for (avr_cycle_count_t end = uno->cycle + cycles; uno->cycle < end && avr_run(uno) == cpu_Running;)
        ;
}

static int driven_high(char port, int bit)
{
    avr_ioport_state_t state;
    avr_ioctl(uno, AVR_IOCTL_IOPORT_GETSTATE(port), &state);
    return (state.ddr & state.port) >> bit & 1;
}

int main(int count, char **arguments)
{
    elf_firmware_t sketch = {0};
    if (count != 2 || elf_read_firmware(arguments[1], &sketch))
        return 2;
    uno = avr_make_mcu_by_name("atmega328p");
    avr_init(uno);
    sketch.frequency = HERTZ;
    avr_load_firmware(uno, &sketch);
    uint32_t no_echo_and_no_sleep = 0;
    avr_ioctl(uno, AVR_IOCTL_UART_SET_FLAGS('0'), &no_echo_and_no_sleep);
    avr_irq_register_notify(avr_io_getirq(uno, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), keep, NULL);

    unsigned milliseconds, pressed, byte;
    while (scanf("%u %u", &milliseconds, &pressed) == 2) {
        avr_ioport_external_t button = {.name = 'D', .mask = 1 << 2, .value = !pressed << 2};
        avr_ioctl(uno, AVR_IOCTL_IOPORT_SET_EXTERNAL('D'), &button);
        while (getchar() == ' ' && scanf("%2x", &byte) == 1) {
            avr_raise_irq(avr_io_getirq(uno, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT), byte);
            run(CYCLES_PER_BYTE);
        }
        run((avr_cycle_count_t)milliseconds * (HERTZ / 1000));
        printf(">%d %d %s\n", driven_high('D', 7), driven_high('B', 0), sent);
        sent[sent_length = 0] = '\0';
    }
    return 0;
}
