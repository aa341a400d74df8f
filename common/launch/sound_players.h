/* The programs that may play the sound of a capture, for the desktop helper and the doctor. */
#pragma once

/* The best comes first. Each takes the path of a WAV file as its only argument. */
static const char *const bt_sound_players[] = {"pw-play", "paplay", "aplay"};
