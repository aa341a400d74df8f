#include "tests/unit/replay/fake_agent.h"

#include "daemon/sources/agent_socket.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#define WORDS 4096U
#define RING_SIZE (BT_WIRE_HEADER_SIZE + WORDS * sizeof(uint64_t))

bool fake_agent_samples;

struct fake_agent {
    struct bt_wire_header *rings[BT_WIRE_WAITS + 1]; /* by kind; NULL for none */
    struct bt_wire_header *second_marks;
    int64_t began;
    int64_t last_frame;
};

static struct fake_agent agents[FAKE_MOST_THREADS];
static BT_ARRAY(struct bt_agent_offer) offers;

static struct fake_agent *agent_of(pid_t pid)
{
    return &agents[pid - FAKE_PID];
}

static bool next_offer(struct bt_agent_socket *socket, struct bt_agent_offer *offer)
{
    (void)socket;
    if (!offers.count)
        return false;
    *offer = offers.items[0];
    bt_array_remove(&offers, 0, 1);
    return true;
}

bool fake_agent_has_offer(void)
{
    return offers.count > 0;
}

/* That lets go of their locks. */
static void unmap_rings(struct fake_agent *agent)
{
    for (size_t kind = 0; kind < BT_COUNT_OF(agent->rings); kind++) {
        if (agent->rings[kind])
            munmap(agent->rings[kind], RING_SIZE);
    }
    if (agent->second_marks)
        munmap(agent->second_marks, RING_SIZE);
    *agent = (struct fake_agent){0};
}

void fake_agent_reset(struct bt_system *system)
{
    for (size_t i = 0; i < FAKE_MOST_THREADS; i++)
        unmap_rings(&agents[i]);
    bt_array_for_each(offer, &offers)
        close(offer->memfd);
    bt_array_deinit(&offers);
    fake_agent_samples = false;
    system->next_offer = next_offer;
}

static struct bt_wire_header *offer_ring(pid_t pid, enum bt_wire_ring_kind kind)
{
    struct bt_agent_offer offer = {pid,
                                   {BT_WIRE_VERSION, kind, .identity = agent_of(pid)->began, pid},
                                   memfd_create("ring", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
    memcpy(offer.hello.name, fake_thread(pid)->name, sizeof offer.hello.name);
    assert_int_equal(ftruncate(offer.memfd, RING_SIZE), 0);
    assert_int_equal(fcntl(offer.memfd, F_ADD_SEALS, F_SEAL_SHRINK), 0);
    bt_array_push(&offers, offer);
    /* Locked through a file of its own, which only the mapping keeps open. */
    BT_AUTO_FREE char *path = bt_format("/proc/self/fd/%d", offer.memfd);
    BT_AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC);
    assert_int_equal(flock(fd, LOCK_EX), 0);
    return agent_of(pid)->rings[kind] =
               mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

static void put(struct bt_wire_header *ring, enum bt_wire_type type, const void *payload,
                size_t size)
{
    uint64_t record[64] = {bt_wire_opening(type, type != BT_WIRE_LEAVE, fake.now), size};
    uint32_t count = type > BT_WIRE_LEAVE ? bt_wire_words((uint32_t)size) : 1;
    if (size)
        memcpy(record + 2, payload, size);
    if (ring->head - ring->tail + count > WORDS) {
        ring->lost++;
        return;
    }
    uint64_t *words = (void *)((char *)ring + BT_WIRE_HEADER_SIZE);
    for (uint32_t i = 0; i < count; i++)
        words[(ring->head + i) % WORDS] = record[i];
    ring->head += count;
}

static void put_thread(struct bt_wire_header *ring, enum bt_wire_type type,
                       const struct fake_thread *thread)
{
    struct bt_wire_thread told = {thread->tid, fake.now - thread->running,
                                  .cpu_time = thread->running};
    memcpy(told.name, thread->name, sizeof told.name);
    put(ring, type, &told, sizeof told);
}

void fake_agent_begin(const struct fake_thread *thread)
{
    struct fake_agent *agent = agent_of(thread->pid);
    if (thread->tid == thread->pid) {
        unmap_rings(agent);
        agent->began = fake.now;
        if (fake_agent_samples)
            offer_ring(thread->pid, BT_WIRE_SAMPLES);
    }
    if (agent->rings[BT_WIRE_SAMPLES])
        put_thread(agent->rings[BT_WIRE_SAMPLES], BT_WIRE_THREAD, thread);
}

void fake_agent_exit(const struct fake_thread *thread)
{
    struct fake_agent *agent = agent_of(thread->pid);
    if (agent->rings[BT_WIRE_SAMPLES])
        put_thread(agent->rings[BT_WIRE_SAMPLES], BT_WIRE_THREAD_END, thread);
    if (thread->tid == thread->pid)
        unmap_rings(agent);
}

void fake_agent_tick(const struct fake_thread *thread, int64_t duration)
{
    struct bt_wire_header *ring = agent_of(thread->pid)->rings[BT_WIRE_SAMPLES];
    struct bt_wire_sample sample = {FAKE_TIMER_PERIOD, thread->running,
                                    .tid = (uint32_t)thread->tid};
    bt_registers_from_sp_and_pc(&sample.registers, BT_ARCHITECTURE_NATIVE, 0x1000, thread->pc);
    if (ring && thread->running % FAKE_TIMER_PERIOD < duration)
        put(ring, BT_WIRE_SAMPLE, &sample, sizeof sample);
}

/* ---- What a program calls ---- */

static struct bt_wire_header *marks_ring(pid_t pid)
{
    if (!agent_of(pid)->rings[BT_WIRE_MARKS])
        put_thread(offer_ring(pid, BT_WIRE_MARKS), BT_WIRE_THREAD, fake_thread(pid));
    return agent_of(pid)->rings[BT_WIRE_MARKS];
}

void fake_frame(pid_t pid)
{
    int64_t *last = &agent_of(pid)->last_frame;
    struct bt_wire_frame frame = {.duration = *last ? fake.now - *last : -1};
    put(marks_ring(pid), BT_WIRE_FRAME, &frame, sizeof frame);
    *last = fake.now;
}

static void put_name(struct bt_wire_header *ring, const char *name)
{
    /* The line, the name, and an empty file name. */
    char payload[64] = {0};
    snprintf(payload + 8, sizeof payload - 16, "%s", name);
    put(ring, BT_WIRE_NAME, payload, 8 + (strlen(name) + 8) / 8 * 8 + 8);
}

void fake_enter_zone(pid_t pid, const char *name)
{
    put_name(marks_ring(pid), name);
    put(marks_ring(pid), BT_WIRE_ZONE, NULL, 0);
}

void fake_leave_zone(pid_t pid)
{
    put(marks_ring(pid), BT_WIRE_LEAVE, NULL, 0);
}

void fake_mark(pid_t pid, const char *text)
{
    put(marks_ring(pid), BT_WIRE_MARK, text, strlen(text));
}

void fake_record(pid_t pid, enum bt_wire_type type, const void *payload, size_t size)
{
    put(marks_ring(pid), type, payload, size);
}

static struct bt_wire_header *ring_of_thread(const struct fake_thread *thread)
{
    struct fake_agent *agent = agent_of(thread->pid);
    struct bt_wire_header *first = marks_ring(thread->pid);
    if (thread->tid != thread->pid && !agent->second_marks) {
        agent->second_marks = offer_ring(thread->pid, BT_WIRE_MARKS);
        agent->rings[BT_WIRE_MARKS] = first;
        put_thread(agent->second_marks, BT_WIRE_THREAD, thread);
    }
    return thread->tid == thread->pid ? first : agent->second_marks;
}

void fake_task(pid_t tid, int64_t time, enum bt_wire_task_action action, uint64_t id,
               const char *name, const char *text)
{
    struct bt_wire_header *ring = ring_of_thread(fake_thread(tid));
    struct {
        struct bt_wire_task heading;
        char text[400];
    } task = {.heading = {id, action, BT_VALUE_TEXT}};
    snprintf(task.text, sizeof task.text, "%s", text);
    int64_t now = fake.now;
    fake.now = time;
    put_name(ring, name);
    put(ring, BT_WIRE_TASK, &task, sizeof task.heading + strlen(task.text));
    fake.now = now;
}

void fake_ask_for_capture(pid_t pid)
{
    marks_ring(pid)->triggers++;
}

static struct bt_wire_header *waits_ring(pid_t pid)
{
    struct bt_wire_header *ring = agent_of(pid)->rings[BT_WIRE_WAITS];
    return ring ? ring : offer_ring(pid, BT_WIRE_WAITS);
}

void fake_wait(pid_t pid, struct bt_wire_wait wait)
{
    wait.tid = (uint32_t)pid;
    wait.end = fake.now;
    wait.sp = 0x1000;
    struct {
        struct bt_wire_wait wait;
        uint64_t stack;
    } record = {wait, 0};
    put(waits_ring(pid), BT_WIRE_WAIT, &record, wait.pc ? sizeof record : sizeof wait);
}

void fake_hold(pid_t pid, struct bt_wire_hold hold)
{
    put(waits_ring(pid), BT_WIRE_HOLD, &hold, sizeof hold);
}

void fake_loop_resume(pid_t pid)
{
    bt_wire_loops(waits_ring(pid))->tid = (uint32_t)pid;
    bt_wire_loops(waits_ring(pid))->busy_since = fake.now;
}

void fake_loop_pause(pid_t pid)
{
    struct bt_wire_stretch stretch = {
        atomic_exchange(&bt_wire_loops(waits_ring(pid))->busy_since, 0), fake.now,
        .tid = (uint32_t)pid};
    put(waits_ring(pid), BT_WIRE_STRETCH, &stretch, sizeof stretch);
}
