/* For each line "MILLISECONDS HEX": feeds those bytes at that time, and prints "RELAY LAMP FAULT". */
#include <inttypes.h>
#include <stdio.h>

#include "alarm.h"

int main(void)
{
    alarm_receiver receiver = {0};
    uint32_t now_ms;
    while (scanf("%" SCNu32, &now_ms) == 1) {
        uint8_t byte;
        while (getchar() == ' ' && scanf("%2" SCNx8, &byte) == 1)
            alarm_feed(&receiver, byte, now_ms);
        alarm_outputs outputs = alarm_poll(&receiver, now_ms);
        printf("%d %d %d\n", outputs.relay, outputs.lamp, outputs.fault);
    }
    return 0;
}
