/* Inspects each of an export's test vectors, and checks the result against the one that Python gave. */
#include <string.h>

#include "board.h"
#include "edge_inspect.h"

static uint8_t frame[EDGE_INSPECT_FRAME_BYTES];
static edge_inspect_workspace workspace;

static void print_number(const char *label, uint32_t number)
{
    char digits[11] = {0}, *first = &digits[10];
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    board_print(label);
    board_print(first);
}

static void print_result(const edge_inspect_result *result, uint32_t ticks)
{
    bool good = result->verdict == EDGE_INSPECT_GOOD, defect = result->verdict == EDGE_INSPECT_DEFECT;
    board_print(good ? "good" : defect ? "defect" : "blind");
    print_number(" reason=", (uint32_t)result->reason);
    print_number(" score=", (uint32_t)result->score);
    print_number(" x=", (uint32_t)result->peak_x);
    print_number(" y=", (uint32_t)result->peak_y);
    print_number(" ticks=", ticks);
}

int main(void)
{
    edge_inspect_vectors vectors;
    if (!board_read(&vectors, sizeof vectors) || vectors.id != EDGE_INSPECT_ID) {
        board_print("vectors.bin is missing, or belongs to another export\n");
        return 2;
    }
    uint32_t matches = 0;
    for (uint32_t i = 0; i < vectors.count; i++) {
        edge_inspect_result expected;
        if (!board_read(&expected, sizeof expected) || !board_read(frame, sizeof frame)) {
            board_print("vectors.bin is cut short\n");
            return 2;
        }
        uint32_t start = board_ticks();
        edge_inspect_result result = edge_inspect(frame, &workspace);
        print_result(&result, board_ticks() - start);

        bool same = memcmp(&result, &expected, sizeof result) == 0;
        board_print(same ? "\n" : " DIFFERS\n");
        matches += same;
    }
    print_number("", matches);
    print_number(" of ", vectors.count);
    board_print(" frames match\n");
    return matches == vectors.count ? 0 : 1;
}
