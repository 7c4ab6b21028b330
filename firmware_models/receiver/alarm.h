/* Follows edge-inspect's serial lines (docs/serial.md). C99, with no heap, and no hardware or clock of its own. */
#ifndef ALARM_H
#define ALARM_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ALARM_LONGEST_LINE 200
#define ALARM_SILENCE_MS 1000u
#define ALARM_CORRUPT_IN_A_ROW 3 /* one spark must not stop the machine */
#define ALARM_BLINK_MS 250u
#define ALARM_RESET_LINE "$0 RESET*F1F5\r\n"

/* Start with all zeros, which is the safe state. The fields are private. */
typedef struct {
    char line[ALARM_LONGEST_LINE];
    uint8_t length, corrupt_lines, flags;
    bool trusted;
    uint32_t heard_ms;
} alarm_receiver;

typedef struct {
    bool relay; /* energised: the machine may run */
    bool lamp;  /* steady for a warning or a stop, blinking for a fault */
    bool fault; /* cloth is not being inspected, or the link is lost */
} alarm_outputs;

/* Takes each received byte. `now_ms` is any millisecond counter, and may wrap. */
void alarm_feed(alarm_receiver *receiver, uint8_t byte, uint32_t now_ms);

/* What to drive now. Call it often, whether or not bytes arrive, and never while `alarm_feed` runs. */
alarm_outputs alarm_poll(alarm_receiver *receiver, uint32_t now_ms);

#ifdef __cplusplus
}
#endif

#endif
