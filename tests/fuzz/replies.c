/* The analyzer's half of the protocol: a command, and whatever a target answers to it. Nothing that
 * it prints may steer a terminal, and a copy appears only among the captures. An input's first byte
 * gives the command, and the rest is the stream.
 */
#include "analyzer/cli/command.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/client/known_targets.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/link/pairing.h"
#include "tests/fuzz/messages.h"
#include "tests/fuzz/playback.h"
#include "tests/fuzz/target.h"

#include <ftw.h>
#include <limits.h>

#define TARGET "127.0.0.1"
#define AT "--target", TARGET
#define KIND(name) BT__WIRE__REPLY__BODY_##name
#define LIVE ((Bt__Wire__Reply__BodyCase)100) /* an event with a report */
#define SAVE ((Bt__Wire__Reply__BodyCase)101) /* an event with a save */

enum {
    MOST_WORDS = 6,
    MOST_ANSWERS = 9,
    IN_BURSTS = 0x80, /* in the first byte */
};

static char output_path[PATH_MAX];

/* Each command that takes a target, with the answers that a real one gives after its welcome. The
 * findings name a row by its place, so new ones go last. */
static const struct exchange {
    char *words[MOST_WORDS + 1];
    Bt__Wire__Reply__BodyCase answers[MOST_ANSWERS + 1];
} exchanges[] = {
    {{"pair", TARGET, "7M2KD-Q9XWP-03TFH-VB8RA"}, {KIND(PAIRED)}},
    {{"status", AT}, {KIND(STATUS)}},
    {{"status", AT, "--json"}, {KIND(STATUS)}},
    {{"list", AT}, {KIND(PAGE)}},
    {{"list", AT, "--json"}, {KIND(PAGE)}},
    {{"trigger", AT}, {KIND(SAVES)}},
    {{"launch", AT, "game"}, {KIND(STARTED)}},
    {{"attach", AT, "7"}, {KIND(STARTED)}},
    {{"detach", AT, "7"}, {KIND(DONE)}},
    {{"keep", AT, FUZZ_TEXT}, {KIND(DONE)}},
    {{"delete", AT, "gone.trail", FUZZ_TEXT}, {KIND(FAILURE), KIND(DONE)}},
    {{"fetch", AT, FUZZ_TEXT}, {KIND(PAGE), KIND(FILE), KIND(CHUNK)}},
    {{"fetch", AT, "--all"}, {KIND(PAGE), KIND(FILE), KIND(WELCOME), KIND(PAGE), KIND(DIGEST)}},
    {{"fetch", AT, "--follow"}, {KIND(DONE), KIND(PAGE), KIND(FILE), KIND(CHUNK), KIND(EVENT)}},
    {{"watch", AT}, {KIND(DONE), KIND(STATUS), LIVE, LIVE, KIND(WELCOME), KIND(DONE), LIVE}},
    {{"watch", AT, "--json"}, {KIND(DONE), KIND(STATUS), LIVE, LIVE}},
    {{"note", AT, FUZZ_TEXT, "slow"}, {KIND(DONE)}},
    {{"processes", AT}, {KIND(PROCESSES)}},
    {{"processes", AT, "--json"}, {KIND(PROCESSES)}},
    {{"end", AT, "7"}, {KIND(DONE)}},
    {{"restart", AT, "7"}, {KIND(STARTED)}},
    {{"record", AT, "-o", output_path, "game"},
     {KIND(DONE), KIND(STARTED), KIND(STATUS), SAVE, KIND(FILE), KIND(CHUNK)}},
    {{"record", AT, "-o", output_path, "game"},
     {KIND(DONE), KIND(STARTED), KIND(STATUS), KIND(WELCOME), KIND(DONE), KIND(STATUS), KIND(PAGE),
      KIND(FILE), KIND(CHUNK)}},
};

static struct bt_error error;
static char *captures;
static size_t copies;

/* ---- Seeds ---- */

static void add_reply(bt_buffer *seed, uint64_t id, Bt__Wire__Reply reply)
{
    reply.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&bt__wire__reply__descriptor);
    reply.id = id;
    fuzz_add_message(seed, &reply.base);
}

#define ADD_REPLY(seed, id, kind, ...)                                                             \
    add_reply(seed, id, (Bt__Wire__Reply){.body_case = kind, __VA_ARGS__})

static void add_filled(bt_buffer *seed, uint64_t id, Bt__Wire__Reply__BodyCase kind)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(&bt__wire__reply__descriptor, kind);
    uint8_t number = kind == KIND(FAILURE) ? BT__WIRE__CAUSE__NOT_FOUND : BT_PROTOCOL_NEWEST;
    void *body = fuzz_make_message(field->descriptor, number);
    if (kind == KIND(WELCOME))
        ((Bt__Wire__Welcome *)body)->last_request = UINT8_MAX;
    ADD_REPLY(seed, id, kind, .welcome = body); /* a union */
    protobuf_c_message_free_unpacked(body, NULL);
}

static void add_report(bt_buffer *seed)
{
    Bt__Wire__Event event = BT__WIRE__EVENT__INIT;
    event.body_case = BT__WIRE__EVENT__BODY_LIVE;
    event.live = fuzz_make_message(&bt__wire__live__descriptor, 1);
    event.live->until = 100;
    ADD_REPLY(seed, 0, KIND(EVENT), .event = &event);
    bt__wire__live__free_unpacked(event.live, NULL);
}

static void add_save(bt_buffer *seed)
{
    Bt__Wire__Event event = BT__WIRE__EVENT__INIT;
    event.body_case = BT__WIRE__EVENT__BODY_SAVE;
    event.save = fuzz_make_message(&bt__wire__save__descriptor, 1);
    ADD_REPLY(seed, 0, KIND(EVENT), .event = &event);
    bt__wire__save__free_unpacked(event.save, NULL);
}

/* FILE opens a transfer and sends half of it. CHUNK completes that, and DIGEST resumes it. */
static void add_transfer(bt_buffer *seed, uint64_t *id, Bt__Wire__Reply__BodyCase kind)
{
    static uint8_t contents[] = "a capture", digest[BT_DIGEST_SIZE];
    size_t half = sizeof contents / 2;
    Bt__Wire__File file = BT__WIRE__FILE__INIT;
    file.size = sizeof contents;
    file.offset = kind == KIND(FILE) ? 0 : half;
    if (kind != KIND(CHUNK))
        ADD_REPLY(seed, ++*id, KIND(FILE), .file = &file);
    ADD_REPLY(seed, *id, KIND(CHUNK), .chunk = {half, contents + file.offset});
    EVP_Digest(contents, sizeof contents, digest, NULL, EVP_sha256(), NULL);
    if (kind != KIND(FILE))
        ADD_REPLY(seed, *id, KIND(DIGEST), .digest = {sizeof digest, digest});
}

/* `*id` is that of the last request. */
static void add_answer(bt_buffer *seed, uint64_t *id, Bt__Wire__Reply__BodyCase kind)
{
    if (kind == KIND(FILE) || kind == KIND(CHUNK) || kind == KIND(DIGEST)) {
        add_transfer(seed, id, kind);
    } else if (kind == LIVE) {
        add_report(seed);
    } else if (kind == SAVE) {
        add_save(seed);
    } else if (kind == KIND(PAIRED)) {
        Bt__Wire__Paired paired = BT__WIRE__PAIRED__INIT;
        paired.mac = (ProtobufCBinaryData){BT_PROOF_SIZE, (uint8_t[BT_PROOF_SIZE]){0}};
        paired.welcome = fuzz_make_message(&bt__wire__welcome__descriptor, BT_PROTOCOL_NEWEST);
        ADD_REPLY(seed, ++*id, kind, .paired = &paired);
        bt__wire__welcome__free_unpacked(paired.welcome, NULL);
    } else {
        if (kind == KIND(WELCOME) && *id > 0)
            bt_buffer_add_integer(seed, PLAYBACK_CUT, 4);
        add_filled(seed, kind == KIND(EVENT) ? 0 : ++*id, kind);
        if (kind == KIND(PAGE))
            ADD_REPLY(seed, ++*id, kind, .page = &(Bt__Wire__Page)BT__WIRE__PAGE__INIT);
    }
}

static void prepare(fuzz_seeds *seeds)
{
    captures = bt_path_captures(&error);
    FUZZ_REQUIRE(captures, error.message);
    snprintf(output_path, sizeof output_path, "%s/run", getenv("HOME"));
    for (size_t i = 0; i < BT_COUNT_OF(exchanges); i++) {
        bt_buffer seed = {0};
        uint64_t id = 0;
        bt_buffer_add_integer(&seed, i, 1);
        add_answer(&seed, &id, KIND(WELCOME));
        for (const Bt__Wire__Reply__BodyCase *kind = exchanges[i].answers; *kind; kind++)
            add_answer(&seed, &id, *kind);
        bt_array_push(seeds, seed);
    }
}

/* ---- Use ---- */

static bool run_command(const struct exchange *exchange, char **printed, size_t *size)
{
    const struct bt_command *const *command = bt_monitor_commands.commands;
    while (strcmp((*command)->name, exchange->words[0]) != 0)
        command++;
    BT_CLEANUP(bt_call_deinit) struct bt_call call;
    FUZZ_REQUIRE(bt_call_init(&call, *command, (char **)exchange->words + 1, &error),
                 error.message);
    FILE *output = stdout, *errors = stderr;
    stdout = stderr = bt_allocated(open_memstream(printed, size));
    bool has_succeeded = (*command)->run(&call, &error);
    if (!has_succeeded)
        bt_say("%s", error.message);
    fclose(stdout);
    stdout = output;
    stderr = errors;
    return has_succeeded;
}

/* C0 and C1 controls and DEL, by a rule of its own: the product's is what is being tested. */
static void check_printed(const uint8_t *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        bool is_c1 = text[i] == 0xc2 && text[i + 1] < 0xa0;
        bool is_control = (text[i] < ' ' && text[i] != '\n') || text[i] == 0x7f || is_c1;
        FUZZ_REQUIRE(!is_control, "a peer cannot steer the terminal");
    }
}

static int check_and_remove(const char *path, const struct stat *status, int type,
                            struct FTW *place)
{
    (void)status, (void)place;
    if (type == FTW_D)
        return 0;
    BT_AUTO_FREE char *folder = bt_path_folder(path);
    if (bt_text_ends_with(path, ".trail") && !bt_text_ends_with(folder, "/captures/.origin") &&
        !bt_text_ends_with(folder, "/captures/.note")) {
        FUZZ_REQUIRE(strcmp(folder, captures) == 0, path);
        copies++;
    }
    return remove(path);
}

static bool run(const uint8_t *bytes, size_t size)
{
    size_t row = size ? bytes[0] & (IN_BURSTS - 1U) : SIZE_MAX;
    if (row >= BT_COUNT_OF(exchanges))
        return false;
    struct bt_known_target target = {TARGET, "me@target", .last_used = INT64_MAX};
    FUZZ_REQUIRE(bt_known_targets_put(&target, &error), error.message);
    playback_start(bt_cursor_over(bytes + 1, size - 1), bytes[0] & IN_BURSTS ? 3 : 1);
    BT_AUTO_FREE char *printed = NULL;
    size_t printed_size = 0;
    bool has_succeeded = run_command(&exchanges[row], &printed, &printed_size);
    check_printed((uint8_t *)printed, printed_size);

    BT_AUTO_FREE char *home = bt_path_home(&error);
    copies = 0;
    FUZZ_REQUIRE(nftw(home, check_and_remove, 8, FTW_PHYS) == 0, "each input starts afresh");
    /* `watch` and `--follow` end only by failing. */
    if (strcmp(exchanges[row].words[0], "watch") == 0)
        return strstr(printed, FUZZ_TEXT) != NULL;
    return strcmp(exchanges[row].words[0], "fetch") == 0 ? copies > 0 : has_succeeded;
}

const struct fuzz_target fuzz_target = {prepare, run};
