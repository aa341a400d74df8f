/* The environment variables through which a recorded program's agent finds its monitor. Both the
 * agent, which uses libc alone, and those who start programs include this. */
#pragma once

/* The monitor's agent socket, a name in the abstract namespace: a container with its own /run and
 * /tmp still reaches it. Without this variable the agent does nothing. */
#define BT_VARIABLE_SOCKET "BACKTRAIL_AGENT_SOCKET"
#define BT_AGENT_SOCKET_FORMAT "backtrail-agent-%d" /* the monitor's pid */

/* The same socket as a file in the monitor's folder, for a container with a network of its own,
 * which hides abstract names. Absent when the path is too long for a socket. */
#define BT_VARIABLE_SOCKET_PATH "BACKTRAIL_AGENT_SOCKET_PATH"
#define BT_AGENT_SOCKET_FILE "agent"

/* A socket with this behind either name exists only while the monitor wants timer samples. So a
 * program learns that at start-up without waiting for an answer. */
#define BT_AGENT_TIMER_SUFFIX "-t"

/* A hexadecimal number that all processes of one recording inherit. It places a process whose
 * parents have gone, and is no secret. */
#define BT_VARIABLE_FAMILY "BACKTRAIL_AGENT_FAMILY"

/* The nominal rate in Hz, should the timer sampler be used. Absent with `--sampler perf`. */
#define BT_VARIABLE_RATE "BACKTRAIL_AGENT_RATE"

/* Set where the kernel would raise the timer's signal in the middle of a system call: the timer is
 * to count only time in user mode. */
#define BT_VARIABLE_USER_TIME "BACKTRAIL_AGENT_USER_TIME"

/* Sixteen hexadecimal digits: the agent's system calls that the seccomp filters of the program's
 * ancestors would not let through. The agent rewrites them as it sees a filter installed. */
#define BT_VARIABLE_FORBIDDEN "BACKTRAIL_AGENT_FORBIDDEN"

/* Set for a service, whose parent will not say how it ended: the agent is to catch fatal signals.
 */
#define BT_VARIABLE_SERVICE "BACKTRAIL_AGENT_SERVICE"

/* Set with --gpu. */
#define BT_VARIABLE_GPU "BACKTRAIL_AGENT_GPU"

/* Set for --time and --frame-at: the agent is to ask the monitor about each binary. */
#define BT_VARIABLE_TIMING "BACKTRAIL_AGENT_TIMING"

/* Switches the Vulkan layer on; the layer's manifest has the same name. */
#define BT_VARIABLE_VULKAN "BACKTRAIL_VULKAN"
