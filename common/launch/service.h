/* Being started by a service manager, by the environment variables that systemd documents. */
#pragma once

#include <stdbool.h>

/* Whether a service manager started this very process, and so knows it by its pid. */
bool bt_service_is_this_process(void);

/* Whether NAME=VALUE is addressed to a service's own processes, and must not reach others. */
bool bt_service_owns_variable(const char *variable);

/* Tells the manager, if one waits for it, that this process is ready. */
void bt_service_report_ready(void);
