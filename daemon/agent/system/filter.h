/* Runs a seccomp filter, to learn what it would do with a call before making that call. */
#pragma once

#include "daemon/agent/system/calls.h"

#include <linux/filter.h>
#include <stddef.h>

/* Whether the call, made from `address`, is sure to be let through. It is not when the answer
 * hangs on an argument that the row leaves open, nor for a program that the kernel would refuse. */
bool bt_filter_allows(const struct sock_filter *steps, size_t count, const struct bt_call_row *row,
                      uintptr_t address);
