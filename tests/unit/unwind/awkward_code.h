/* Code that is hard to unwind, for x86-64. Each of these runs a few hundred instructions. */
#pragma once

void run_compiled_code(void);
void run_library_calls(void);
/* Assembly without unwind tables, over a stack that is littered with old return addresses. */
void run_assembly(void);

/* Functions that keep a frame pointer. `place` is executable memory. */
void write_generated_code(void *place);
void run_generated_code(void);
