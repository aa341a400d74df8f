/* The records of --gpu, in a ring of marks. Each submission has two: one as it is made, and one
 * with its timestamps when the GPU is done, which any thread may write. Timestamps stay in the
 * GPU's own ticks; the recorder puts them on the capture's clock. A time "ago" counts back from the
 * record's own. */
#pragma once

#include <stdint.h>

#define BT_WIRE_DEEPEST_LABEL 32
#define BT_WIRE_LONGEST_LABEL 255
/* Of one submission. */
#define BT_WIRE_MOST_LABEL_WORDS 8192
#define BT_WIRE_MOST_TIMESTAMPS 4096

enum bt_wire_submit_call {
    BT_SUBMIT_VULKAN,
    BT_SUBMIT_VULKAN_2,
    BT_SUBMIT_GL_FRAME,
    BT_SUBMIT_CALL_END,
};

/* Why a queue is not timed. */
enum bt_wire_gpu_obstacle {
    BT_GPU_NO_OBSTACLE,
    BT_GPU_NO_TIMESTAMPS,
    BT_GPU_TRANSFER_ONLY,
    BT_GPU_DEVICE_GROUP,
    BT_GPU_NO_MEMORY,
    BT_GPU_OBSTACLE_END,
};

enum bt_wire_submit_flag {
    BT_SUBMIT_WAITS = 1,   /* for a semaphore */
    BT_SUBMIT_UNTIMED = 2, /* no timestamps will come */
    BT_SUBMIT_LACKS_LABELS = 4,
};

enum bt_wire_queue_work {
    BT_WORK_GRAPHICS = 1,
    BT_WORK_COMPUTE = 2,
};

/* A Vulkan queue or a GL context. */
struct bt_wire_gpu_queue {
    double period;   /* ns a tick */
    uint32_t number; /* within the process */
    uint16_t family; /* as Vulkan counts them */
    uint16_t index;  /* within the family; or the GL context's */
    uint16_t bits;   /* of a timestamp */
    uint16_t work;
    uint32_t obstacle;
};

/* Its labels follow. */
struct bt_wire_submit {
    struct bt_wire_gpu_queue queue;
    int64_t began_ago; /* the call; or GL's frame, whose end has not yet reached the GPU */
    uint32_t serial;   /* within the queue */
    uint16_t call;
    uint16_t flags;
};

enum bt_wire_label_kind {
    BT_LABEL_OPEN = 1, /* it began before the submission */
    BT_LABEL_BEGIN,
    BT_LABEL_END,
};

/* Its text follows, padded to a whole word. */
struct bt_wire_label {
    uint8_t kind;
    uint8_t queries; /* that it took; 0 when it has no timestamp */
    uint16_t length;
    uint32_t query; /* the first of them, for the agent's own use */
};

static inline uint32_t bt_wire_label_words(struct bt_wire_label label)
{
    return 1 + (label.length + 7U) / 8;
}

/* Words of ticks follow: the start, the end, and one for each label that has a timestamp. The GPU
 * had finished by the record's time. */
struct bt_wire_timestamps {
    uint32_t queue;
    uint32_t serial;
    /* The GPU's clock was read between these two moments. Both are 0 when it was not. */
    int64_t asked_ago;
    int64_t answered_ago;
    uint64_t ticks;
};
