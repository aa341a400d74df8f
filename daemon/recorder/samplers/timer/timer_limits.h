/* What the timer sampler cannot do, and how users are told. */
#pragma once

#include "daemon/recorder/tracking/recording.h"

/* Fails with the reason why not. */
bool bt_timer_sampler_is_possible(const struct bt_recording *recording, struct bt_error *error);

/* In Hz, on this kernel. */
int64_t bt_timer_highest_rate(void);

/* As a recording begins: of the options that need perf, and of a program that is static. */
void bt_timer_warn_of_limits(struct bt_recording *recording);
