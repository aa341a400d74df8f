/* The fake machine's /proc, as files under the system's root. */
#pragma once

/* Brings it up to date. */
void fake_proc_write(void);

void fake_remove_folder(const char *path);
