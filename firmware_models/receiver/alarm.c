#include "alarm.h"

#include <string.h>

enum { RUN = 1, STOP = 2, WARN = 4, FAULT = 8 };
enum { TAIL_BYTES = sizeof "*FFFF\r\n" - 1 };

static uint16_t crc_of(const char *text)
{
    uint16_t crc = 0xFFFF;
    for (; *text; text++) {
        crc ^= (uint16_t)((unsigned)*text << 8);
        for (int bit = 0; bit < 8; bit++)
            crc = (uint16_t)((unsigned)crc << 1 ^ (crc & 0x8000u ? 0x1021u : 0u));
    }
    return crc;
}

/* The body of a whole line, cut out in place; or NULL if its frame or its checksum is wrong. */
static const char *checked_body(char *line, uint8_t length)
{
    if (length <= TAIL_BYTES || line[0] != '$')
        return NULL;
    char *body = line + 1, *tail = line + length - TAIL_BYTES;
    if (tail[0] != '*' || tail[TAIL_BYTES - 2] != '\r' || tail[TAIL_BYTES - 1] != '\n')
        return NULL;
    for (const char *letter = body; letter < tail; letter++)
        if (*letter < ' ' || *letter > '~' || *letter == '*')
            return NULL;
    *tail = '\0';
    uint16_t crc = crc_of(body);
    for (int digit = 4; digit > 0; digit--, crc >>= 4)
        if (tail[digit] != "0123456789ABCDEF"[crc & 15])
            return NULL;
    return body;
}

/* False unless `key` stands once, with 0 or 1. A 1 adds `flag` to `flags`. */
static bool read_flag(const char *fields, const char *key, uint8_t flag, uint8_t *flags)
{
    const char *value = strstr(fields, key);
    if (!value)
        return false;
    value += strlen(key);
    if (strcspn(value, " ") != 1 || (*value != '0' && *value != '1') || strstr(value, key))
        return false;
    if (*value == '1')
        *flags |= flag;
    return true;
}

/* False if the line is corrupt. Only STATE lines count as a heartbeat. */
static bool take_line(alarm_receiver *receiver, uint32_t now_ms)
{
    const char *body = checked_body(receiver->line, receiver->length);
    if (!body)
        return false;
    const char *word = body + strspn(body, "0123456789");
    if (word == body || *word != ' ')
        return false;
    if (strncmp(word, " STATE ", strlen(" STATE ")) != 0)
        return true;
    uint8_t flags = 0;
    if (!read_flag(word, " run=", RUN, &flags) || !read_flag(word, " stop=", STOP, &flags) ||
        !read_flag(word, " warn=", WARN, &flags) || !read_flag(word, " fault=", FAULT, &flags))
        return false;
    receiver->flags = flags;
    receiver->heard_ms = now_ms;
    receiver->trusted = true;
    return true;
}

static void end_line(alarm_receiver *receiver, uint32_t now_ms)
{
    if (take_line(receiver, now_ms))
        receiver->corrupt_lines = 0;
    else if (receiver->corrupt_lines < ALARM_CORRUPT_IN_A_ROW - 1)
        receiver->corrupt_lines++;
    else
        receiver->trusted = false;
    receiver->length = 0;
}

void alarm_feed(alarm_receiver *receiver, uint8_t byte, uint32_t now_ms)
{
    if (byte == '$' && receiver->length > 0)
        end_line(receiver, now_ms);
    /* An overlong line loses its end, and so fails the check. */
    if (receiver->length < ALARM_LONGEST_LINE)
        receiver->line[receiver->length++] = (char)byte;
    if (byte == '\n')
        end_line(receiver, now_ms);
}

alarm_outputs alarm_poll(alarm_receiver *receiver, uint32_t now_ms)
{
    /* Remembered, or the old state would seem fresh again when the counter wraps. */
    if ((uint32_t)(now_ms - receiver->heard_ms) >= ALARM_SILENCE_MS)
        receiver->trusted = false;
    uint8_t flags = receiver->trusted ? receiver->flags : (uint8_t)FAULT;
    alarm_outputs outputs;
    outputs.relay = flags & RUN;
    outputs.fault = flags & FAULT;
    outputs.lamp = outputs.fault ? now_ms / ALARM_BLINK_MS % 2 == 0 : (flags & (WARN | STOP)) != 0;
    return outputs;
}
