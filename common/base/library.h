/* Calls into a library that is loaded only when it is needed, with dlopen. Some cost every process
 * that links them megabytes of relocated tables, or dozens of other libraries. The packages name
 * such libraries themselves, since dpkg cannot see them. */
#pragma once

#include <dlfcn.h>

/* The library's function of that name, with the type that its header declares. */
#define BT_LIBRARY_FUNCTION(library, function) ((__typeof__(function) *)dlsym(library, #function))
