/* check_arm STEPS PAUSE ROOT PROGRAM [ARGUMENT...]
 *
 * Runs a 32-bit ARM program under qemu-arm, with the libraries in ROOT. From each SIGQUIT on it
 * takes up to STEPS single steps, unwinds after each, and compares with the calls and returns that
 * it saw. With a PAUSE above 0 it sends that signal itself, after so many ms. The frames that were
 * there before the first step are taken from the unwinder, so an error in them shows only once they
 * return.
 */
#include "common/base/file.h"
#include "common/symbols/process_maps.h"
#include "common/unwind/unwinder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define GUEST_BASE UINT64_C(0x100000000)
#define SOCKET_NAME "check_arm.socket"

enum {
    SP = 13,
    LR,
    PC,
    /* As the debugger's protocol numbers them. */
    STOPPED_BY_SIGQUIT = 3, /* newer emulators report only signals that are handled or dump core */
    STOPPED_BY_STEP = 5,
};

static pid_t emulator;
static int connection, memory;
static uint32_t values[16];
static struct bt_address_space space;
static struct bt_unwinder *unwinder;
static BT_ARRAY(struct bt_frame) callers; /* the outermost first */
static struct {
    long stacks, whole, inferred, wrong, wrong_inferred;
} counts;

static void tell(const char *request)
{
    unsigned sum = 0;
    for (const char *c = request; *c; c++)
        sum += (unsigned char)*c;
    dprintf(connection, "+$%s#%02x", request, sum % 256);
}

static const char *hear(void)
{
    static char text[1024];
    for (size_t size = 0; size < 3 || text[size - 3] != '#';) {
        ssize_t count = read(connection, text + size, sizeof text - 1 - size);
        if (count <= 0)
            return "W";
        text[size += (size_t)count] = '\0';
    }
    return strchr(text, '$') + 1;
}

/* Waits for the program to stop, and reads its registers. Returns the signal, or 0 at its end. */
static int wait_for_stop(void)
{
    const char *answer = hear();
    if (*answer != 'T')
        return 0;
    int number = (int)strtol((char[]){answer[1], answer[2], 0}, NULL, 16);
    tell("g");
    answer = hear();
    for (size_t i = 0; i < BT_COUNT_OF(values); i++) {
        char digits[9] = "";
        values[i] =
            __builtin_bswap32((uint32_t)strtoul(memcpy(digits, answer + 8 * i, 8), NULL, 16));
    }
    return number;
}

static void place_new_files(void)
{
    BT_AUTO_PROCESS_MAPS maps = {0};
    struct bt_error error;
    bt_process_maps_read(emulator, &maps, &error);
    bt_array_for_each(map, &maps.maps) {
        const struct bt_mapping *part = &map->mapping;
        uint64_t start = part->start - GUEST_BASE;
        if (start > UINT32_MAX || map->is_writable || bt_address_space_find(&space, start))
            continue;
        BT_AUTO_IMAGE *image = part->offset ? NULL : bt_image_open(part->path, &error);
        if (image)
            bt_address_space_place(&space, start, part->length, 0, image);
    }
}

static struct bt_unwound unwind(void)
{
    static uint8_t stack[128 << 10];
    struct bt_registers registers = {BT_ARCHITECTURE_ARM, 0x7fff, values[PC], {0}};
    for (size_t i = 0; i < PC; i++)
        registers.values[i] = values[i];
    ssize_t size = pread(memory, stack, sizeof stack, (off_t)(GUEST_BASE + values[SP]));
    return bt_unwind(unwinder, &space, &registers, stack, size > 0 ? (size_t)size : 0);
}

/* A caller's offset is one before its return address, unless a signal or a coroutine put it there.
 */
static bool is_at(struct bt_frame a, struct bt_frame b)
{
    return a.image == b.image && a.offset - b.offset + 1 <= 2;
}

static void print(const char *title, struct bt_frame frame)
{
    fprintf(stderr, "%s%s+%" PRIx64 "%s", title, frame.image ? bt_image_name(frame.image) : "",
            frame.offset, frame.is_inferred ? "?" : "");
}

static void check(void)
{
    struct bt_unwound unwound = unwind();
    bool is_whole = unwound.end == BT_UNWIND_COMPLETE, is_inferred = false;
    size_t i = 1;
    for (; i < unwound.count; i++) {
        is_inferred |= unwound.frames[i].is_inferred;
        if (i > callers.count || !is_at(unwound.frames[i], callers.items[callers.count - i]))
            break;
    }
    bool is_wrong = i < unwound.count || (is_whole && i <= callers.count);
    counts.stacks++;
    counts.whole += is_whole;
    counts.inferred += is_inferred;
    counts.wrong += is_wrong;
    counts.wrong_inferred += is_wrong && is_inferred;
    if (is_whole && !is_wrong && !is_inferred)
        return;
    print(is_wrong ? "wrong: " : is_whole ? "inferred: " : "truncated: ", unwound.frames[0]);
    for (size_t j = 1; j <= i && j < unwound.count; j++)
        print(" < ", unwound.frames[j]);
    fprintf(stderr, "\n");
}

/* Returns false when the program has ended. */
static bool step_through(long steps)
{
    place_new_files();
    struct bt_unwound first = unwind();
    callers.count = 0;
    for (size_t i = first.count; i-- > 1;)
        bt_array_push(&callers, first.frames[i]);
    for (check(); steps-- > 0 && first.end == BT_UNWIND_COMPLETE; check()) {
        uint32_t before = values[PC], call_number = values[7];
        tell("s");
        int number = wait_for_stop();
        if (number == STOPPED_BY_SIGQUIT || !number)
            return number;
        /* A jump in front of a call may find the link register still pointing behind that. */
        uint32_t link = values[LR] & ~1U;
        uint16_t half = 0;
        bt_file_read_at(memory, GUEST_BASE + before, &half, sizeof half);
        bool is_call =
            link == before + (values[LR] & 1 && half < 0xe800 ? 2 : 4) && values[PC] != link;
        if (number != STOPPED_BY_STEP) {
            bt_array_push(&callers, bt_frame_at(&space, values[PC], false));
            BT_AUTO_FREE char *request = bt_format("vCont;S%02x", number);
            tell(request);
            is_call = wait_for_stop();
        }
        if (is_call)
            bt_array_push(&callers, bt_frame_at(&space, values[LR], true));
        else if (half == 0xdf00 && (call_number == 119 || call_number == 173)) /* sigreturn */
            callers.count--;
        /* The emulator takes one more step after a system call. */
        if (!is_call && callers.count && values[PC] - before > 4 &&
            is_at(bt_frame_at(&space, values[PC], false), bt_array_last(&callers)))
            callers.count--;
    }
    return true;
}

static void start(char **arguments, int count)
{
    BT_AUTO_FREE char *base = bt_format("%" PRIu64, GUEST_BASE);
    char *options[] = {"qemu-arm", "-B", base, "-g", SOCKET_NAME, "-L"};
    BT_AUTO_FREE char **command =
        bt_allocate(BT_COUNT_OF(options) + (size_t)count + 1, sizeof *command);
    memcpy(command, options, sizeof options);
    memcpy(command + BT_COUNT_OF(options), arguments, (size_t)count * sizeof *command);
    unlink(SOCKET_NAME);
    emulator = fork();
    if (!emulator) {
        dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
        execvp(command[0], command);
        _exit(1);
    }
    struct sockaddr_un address = {AF_UNIX, SOCKET_NAME};
    connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    while (connect(connection, (struct sockaddr *)&address, sizeof address) != 0 &&
           waitpid(emulator, NULL, WNOHANG) == 0)
        usleep(10000);
    BT_AUTO_FREE char *path = bt_format("/proc/%d/mem", emulator);
    memory = open(path, O_RDONLY | O_CLOEXEC);
}

int main(int argc, char **argv)
{
    if (argc < 5)
        return 2;
    long steps = strtol(argv[1], NULL, 10), pause = strtol(argv[2], NULL, 10);
    signal(SIGPIPE, SIG_IGN);
    start(argv + 3, argc - 3);
    unwinder = bt_unwinder_create();
    do {
        tell("c");
        if (pause && read(connection, (char[1]){0}, 1) == 1 &&
            poll(&(struct pollfd){connection, POLLIN, 0}, 1, (int)pause) == 0)
            kill(emulator, SIGQUIT);
    } while (wait_for_stop() && step_through(steps));
    int status = 0;
    close(connection);
    waitpid(emulator, &status, 0);
    printf("{\"stacks\": %ld, \"whole\": %ld, \"inferred\": %ld, \"wrong\": %ld, "
           "\"wrong_inferred\": %ld}\n",
           counts.stacks, counts.whole, counts.inferred, counts.wrong, counts.wrong_inferred);
    return status != 0;
}
