/* Made by `edge-inspect export`: do not edit. Link with the edge_inspect.o that came with it. */
#ifndef EDGE_INSPECT_H
#define EDGE_INSPECT_H

#include <stdint.h>

#define EDGE_INSPECT_TARGET "{{ target.name }}"
#define EDGE_INSPECT_ID 0x{{ "%08X" % identity }}u /* of this model, at sensitivity {{ "%g" % sensitivity }} */

/* A frame is rows of 8-bit {{ "B, G, R, B, ..." if layout.colour else "grey" }}, top row first, with no padding. */
#define EDGE_INSPECT_WIDTH {{ layout.width }}
#define EDGE_INSPECT_HEIGHT {{ layout.height }}
#define EDGE_INSPECT_CHANNELS {{ 3 if layout.colour else 1 }}
#define EDGE_INSPECT_FRAME_BYTES {{ layout.frame_bytes }}
{% if stack_bytes %}
#define EDGE_INSPECT_STACK_BYTES {{ stack_bytes }} /* the most that a call takes */
{% endif %}
#define EDGE_INSPECT_THRESHOLD {{ threshold }}

enum {
{% for verdict in verdicts %}
    EDGE_INSPECT_{{ verdict.name }} = {{ loop.index0 }},
{% endfor %}
};

/* Why a frame is blind. */
enum {
{% for reason, number in reasons.items() %}
    EDGE_INSPECT_{{ reason }} = {{ number }},
{% endfor %}
};

typedef struct {
{% for field in fields %}
    int32_t {{ field }};
{% endfor %}
} edge_inspect_result;

/* It need not be cleared, nor kept between frames. */
typedef struct {
    uint32_t words[{{ layout.workspace_words }}];
} edge_inspect_workspace;

/* How vectors.bin starts. Then come `count` times a result and its frame. */
typedef struct {
    uint32_t id, count;
} edge_inspect_vectors;

#ifdef __cplusplus
extern "C"
#endif
void {{ symbol }}(const uint8_t *, const int16_t *, edge_inspect_workspace *, edge_inspect_result *);

/* Judges one frame. Call it from one source file: each file that does holds its own copy of the model. */
static inline edge_inspect_result edge_inspect(const uint8_t *frame, edge_inspect_workspace *workspace)
{
    static const int16_t model[{{ layout.constants.size }}] = {
{% for row in layout.constants.tolist() | batch(14) %}
        {{ row | join(", ") }},
{% endfor %}
    };
    edge_inspect_result result;
    {{ symbol }}(frame, model, workspace, &result);
    return result;
}

#endif
