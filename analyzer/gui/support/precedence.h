/* Lets one long piece of work have the CPUs, while every job pauses at its next report of progress.
 */
#pragma once

/* Around work on a worker thread, which must not report progress itself. */
void bt_precedence_take(void);
void bt_precedence_give_up(void);

/* Returns once nobody has precedence. */
void bt_precedence_wait(void);
