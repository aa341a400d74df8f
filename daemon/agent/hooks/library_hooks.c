/* A library may be deleted as soon as it is loaded, or be a memfd that is then closed. Only root
 * can open a file through its mapping, so the monitor is handed the file beforehand. */
#include "daemon/agent/gl/linked.h"
#include "daemon/agent/libraries/exports.h"
#include "daemon/agent/lookup.h"
#include "daemon/agent/monitor.h"
#include "daemon/agent/ring.h"
#include "daemon/agent/system/lines.h"
#include "daemon/agent/system/sandbox.h"
#include "daemon/agent/timing/timing.h"

#include <dlfcn.h>

/* What is found by a search, or is part of the system, is there to stay. */
static bool may_be_deleted(const char *name)
{
    const char *slash = name;
    while (*slash && *slash != '/')
        slash++;
    return *slash && !bt_text_after(name, "/usr/") && !bt_text_after(name, "/lib/") &&
           !bt_text_after(name, "/lib64/");
}

__attribute__((noinline)) static void hand_over(const char *name)
{
    if (!bt_rings_are_wanted(BT_WIRE_MARKS) || !may_be_deleted(name))
        return;
    bt_sandbox_look();
    long file = bt_call(BT_CALL_OPEN, (long)name);
    if (file < 0)
        return;
    bt_monitor_hand_over(&(struct bt_wire_hello){BT_WIRE_VERSION, .kind = BT_WIRE_LIBRARY},
                         (int)file);
    bt_call(BT_CALL_CLOSE, file);
}

/* libc takes the search path and the namespace from the return address, so the last call must be a
 * jump, as in dlsym. */
BT_EXPORT void *dlopen(const char *name, int flags)
{
    if (name && !(flags & RTLD_NOLOAD))
        hand_over(name);
    BT_BY_JUMP return ((__typeof__(dlopen) *)bt_next(BT_NEXT_DLOPEN))(name, flags);
}

BT_EXPORT void *dlmopen(Lmid_t space, const char *name, int flags)
{
    if (name && !(flags & RTLD_NOLOAD))
        hand_over(name);
    return ((__typeof__(dlmopen) *)bt_next(BT_NEXT_DLMOPEN))(space, name, flags);
}

/* The start-up code that compilers link into every binary calls this, if anybody defines it: after
 * relocation, and before any constructor. A program built with -pg has its own. */
BT_EXPORT void __gmon_start__(void);

void __gmon_start__(void)
{
    bt_gl_hook_loaded(__builtin_return_address(0));
    bt_exports_note_load(__builtin_return_address(0));
    if (bt_timing_is_wanted()) {
        bt_agent_start();
        bt_timing_note_load(__builtin_return_address(0));
    }
}
