/* A static program has no dynamic linker to load the agent, and so gets no timer samples. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether `command` names one, as the process would find it. False too when its disk is slow. */
bool bt_program_is_static(pid_t pid, const char *command);
