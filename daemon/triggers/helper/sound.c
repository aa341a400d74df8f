/* Makes a short WAV, and has whichever player the machine has play it: so there is no sound file to
 * install and no sound library to link. */
#include "common/base/file.h"
#include "common/launch/sound_players.h"
#include "daemon/triggers/helper/backends.h"

#include <errno.h>
#include <math.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define RATE 44100
#define LOUDNESS 9000
#define FADE_SECONDS 0.008

struct tone {
    double hertz; /* 0 for a rest */
    double seconds;
};

/* Success is short and rises; failure is long, low and falls. Each begins with a rest, which an
 * output that was asleep swallows. */
static const struct tone saved_tones[] = {{0, 0.05}, {880, 0.07}, {1320, 0.12}, {0, 0}};
static const struct tone failed_tones[] = {{0, 0.05}, {330, 0.2}, {0, 0.05}, {220, 0.4}, {0, 0}};

static void add_tone(bt_buffer *samples, const struct tone *tone)
{
    for (int i = 0; i < (int)(tone->seconds * RATE); i++) {
        double time = (double)i / RATE;
        double fade = fmin(1, fmin(time, tone->seconds - time) / FADE_SECONDS);
        long level = lround(LOUDNESS * fade * sin(2 * M_PI * tone->hertz * time));
        bt_buffer_add_integer(samples, (uint16_t)level, 2);
    }
}

static void make_wave(const struct tone *tones, bt_buffer *wave)
{
    BT_AUTO_BUFFER samples = {0};
    for (; tones->seconds > 0; tones++)
        add_tone(&samples, tones);
    bt_buffer_add_text(wave, "RIFF");
    bt_buffer_add_integer(wave, 36 + samples.count, 4);
    bt_buffer_add_text(wave, "WAVEfmt ");
    bt_buffer_add_integer(wave, 16, 4); /* the size of what follows */
    bt_buffer_add_integer(wave, 1, 2);  /* PCM */
    bt_buffer_add_integer(wave, 1, 2);  /* channels */
    bt_buffer_add_integer(wave, RATE, 4);
    bt_buffer_add_integer(wave, 2 * RATE, 4); /* bytes a second */
    bt_buffer_add_integer(wave, 2, 2);        /* bytes a sample */
    bt_buffer_add_integer(wave, 16, 2);       /* bits a sample */
    bt_buffer_add_text(wave, "data");
    bt_buffer_add_integer(wave, samples.count, 4);
    bt_buffer_add(wave, samples.items, samples.count);
}

static bool play_with(const char *player, char *path)
{
    pid_t pid;
    int status;
    char *arguments[] = {(char *)player, path, NULL};
    return posix_spawnp(&pid, player, NULL, NULL, arguments, environ) == 0 &&
           TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0;
}

bool bt_sound_play(bool is_failure)
{
    BT_AUTO_BUFFER wave = {0};
    make_wave(is_failure ? failed_tones : saved_tones, &wave);
    /* In memory, since the failure may be a full disk. The players inherit it. */
    BT_AUTO_CLOSE int fd = memfd_create("backtrail.wav", 0);
    if (fd < 0 || !bt_file_write_all(fd, wave.items, wave.count))
        return false;
    BT_AUTO_FREE char *path = bt_format("/proc/self/fd/%d", fd);
    for (size_t i = 0; i < BT_COUNT_OF(bt_sound_players); i++) {
        if (play_with(bt_sound_players[i], path))
            return true;
    }
    return false;
}
