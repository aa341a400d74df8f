/* Hooks the GL calls that a binary links to and the agent does not export, by changing its imports.
 *
 * Exporting them would do that too. But a library may have a variable of the same name, as GL
 * loaders do, and would then write to the agent's code; and a program that probes for the symbol
 * would think that GL is loaded.
 */
#pragma once

/* Of the binary that holds this address, if it links to a GL library. It has been relocated, and
 * its constructors have not run. */
void bt_gl_hook_loaded(const void *address);

/* Of the main program, wherever it has GL from. */
void bt_gl_hook_program(void);
