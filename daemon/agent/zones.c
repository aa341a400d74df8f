#include "daemon/agent/zones.h"

#include "daemon/agent/lookup.h"
#include "daemon/agent/marker.h"
#include "daemon/agent/sampling/signal_stack.h"

/* How far a function's stack pointer moves for the arguments that it pushes. */
#define PUSHED_ARGUMENTS 256

#define RETURN_ADDRESS ((uintptr_t)__builtin_return_address(0))

/* A function's frame ends at its return address, and what was opened within that span is gone. The
 * call instruction put the address on the stack, so the search cannot run off it. */
static inline uintptr_t end_of_frame(const struct bt_open_zone *above, uintptr_t sp,
                                     uintptr_t call_site)
{
#if defined __x86_64__ || defined __i386__
    /* An inlined function has the return address of the one around it, and a marked zone may be in
     * the very same frame. */
    if (!call_site || !above->call_site || above->call_site == call_site)
        return 0;
    const uintptr_t *word = (const uintptr_t *)sp, *last = (const uintptr_t *)above->sp - 1;
    /* The usual case, spared the search: the zone above made this call. */
    if (last >= word && ((uintptr_t)last ^ sp) < 4096 && *last == call_site)
        return 0;
    while (*word != call_site)
        word++;
    return (uintptr_t)(word + 1);
#else
    (void)above, (void)sp, (void)call_site;
    return 0;
#endif
}

/* How many of the open zones are still alive when another is opened at this place. */
static inline uint32_t living_depth(const struct bt_marker *marker, uintptr_t sp, uintptr_t origin,
                                    uintptr_t call_site)
{
    const struct bt_open_zone *zones = marker->zones;
    uint32_t depth = marker->depth;
    while (depth && zones[depth - 1].sp + PUSHED_ARGUMENTS < sp)
        depth--;
    /* The same instruction, at the same height, opens a zone only after its last one is over. */
    for (uint32_t i = depth; i > 0 && zones[i - 1].sp <= sp; i--)
        if (zones[i - 1].sp == sp && zones[i - 1].origin == origin)
            depth = i - 1;
    uintptr_t end = depth ? end_of_frame(&zones[depth - 1], sp, call_site) : 0;
    while (depth && zones[depth - 1].sp < end && zones[depth - 1].call_site &&
           zones[depth - 1].call_site != call_site)
        depth--;
    return depth;
}

/* The place for a new zone, or NULL when it would be too deep. */
static inline struct bt_open_zone *next_zone(struct bt_marker *marker, uintptr_t sp,
                                             uintptr_t origin, uintptr_t call_site)
{
    uint32_t depth = living_depth(marker, sp, origin, call_site);
    if (BT_UNLIKELY(depth < marker->depth) && !bt_is_on_signal_stack())
        bt_marker_close_zones(marker, depth);
    if (BT_UNLIKELY(marker->depth == BT_WIRE_MOST_DEPTH)) {
        bt_ring_count_loss(marker->ring);
        return NULL;
    }
    struct bt_open_zone *zone = &marker->zones[marker->depth];
    zone->sp = sp;
    zone->origin = origin;
    zone->call_site = call_site;
    return zone;
}

uint64_t bt_zone_begin(struct backtrail_site_1 *site, const char *name, int is_literal)
{
    struct bt_marker *marker = bt_marker_acquire(BT_CALLER_SP, BT_RING_FOR_MARKS);
    if (!marker)
        return 0;
    uint64_t token = 0;
    struct bt_open_zone *zone = next_zone(marker, BT_CALLER_SP, RETURN_ADDRESS, 0);
    if (zone) {
        zone->function = 0;
        zone->token = token = ++marker->last_token;
        zone->name = (struct bt_given_name){site, name ? name : "", is_literal};
        bt_marker_open_zone(marker);
    }
    bt_marker_release(marker);
    return token;
}

void bt_zone_end(uint64_t token)
{
    struct bt_marker *marker = bt_marker_acquire_if_open(BT_CALLER_SP);
    if (!marker)
        return;
    for (uint32_t i = marker->depth; i-- > 0;) {
        if (!marker->zones[i].function && marker->zones[i].token == token) {
            bt_marker_close_zones(marker, i);
            break;
        }
    }
    bt_marker_release(marker);
}

struct backtrail_site_1 bt_no_site = {.file = ""};

uint64_t bt_zone_begin_explicit(struct bt_marker *marker, const char *name, const void *function)
{
    struct bt_open_zone *zone = next_zone(marker, marker->busy_at, RETURN_ADDRESS, 0);
    if (!zone)
        return 0;
    /* It lives as long as the zone around it, whatever becomes of the frame that opened it. */
    *zone = (struct bt_open_zone){
        .sp = marker->depth ? zone[-1].sp : UINTPTR_MAX - PUSHED_ARGUMENTS,
        .function = (uintptr_t)function,
        .token = ++marker->last_token,
        .name = {&bt_no_site, name ? name : "", false},
    };
    bt_marker_open_zone(marker);
    return zone->token;
}

uint32_t bt_zone_depth(const struct bt_marker *marker, uint64_t token)
{
    for (uint32_t i = marker->depth; i-- > 0;) {
        const struct bt_open_zone *zone = &marker->zones[i];
        if ((!zone->function || !zone->origin) && (!token || zone->token == token))
            return i;
    }
    return marker->depth;
}

/* The depth of the call that returns, or the marker's own when it is not open. Under recursion, the
 * stack pointer tells it from deeper calls that a longjmp left. */
static inline uint32_t returning_depth(const struct bt_marker *marker, uintptr_t function,
                                       uintptr_t sp, bool is_frame_popped)
{
    const struct bt_open_zone *zones = marker->zones;
    uint32_t found = marker->depth;
    /* One of those that were too deep to be opened. */
    if (BT_UNLIKELY(found == BT_WIRE_MOST_DEPTH) && sp < zones[found - 1].sp + is_frame_popped)
        return found;
    for (uint32_t i = marker->depth; i-- > 0;) {
        bool is_alive = zones[i].sp >= sp;
        if (is_alive && is_frame_popped && found < marker->depth)
            break;
        if (zones[i].function != function)
            continue;
        found = i;
        if (is_alive)
            break;
    }
    return found;
}

/* ---- Another library's hooks, such as a tracer's, still get their calls. ---- */

typedef void call_hook(void *function, void *call_site);

static call_hook *other_enter, *other_exit;

static void find_other_hooks(void)
{
    static atomic_bool has_looked;
    if (atomic_load_explicit(&has_looked, memory_order_relaxed) ||
        atomic_exchange(&has_looked, true))
        return;
    call_hook *enter = bt_find_next("__cyg_profile_func_enter");
    call_hook *leave = bt_find_next("__cyg_profile_func_exit");
    /* libc's two are one empty function. */
    if (enter != leave) {
        other_exit = leave;
        other_enter = enter;
    }
}

BT_EXPORT void __cyg_profile_func_enter(void *function, void *call_site)
{
    find_other_hooks();
    struct bt_marker *marker = bt_marker_acquire(BT_CALLER_SP, BT_RING_FOR_CALLS);
    if (marker) {
        struct bt_open_zone *zone =
            next_zone(marker, BT_CALLER_SP, RETURN_ADDRESS, (uintptr_t)call_site);
        if (zone) {
            zone->function = (uintptr_t)function;
            bt_marker_open_zone(marker);
        }
        bt_marker_release(marker);
    }
    if (BT_UNLIKELY(other_enter))
        other_enter(function, call_site);
}

BT_EXPORT void __cyg_profile_func_exit(void *function, void *call_site)
{
    struct bt_marker *marker = bt_marker_acquire_if_open(BT_CALLER_SP);
    if (marker) {
        /* The compiler may pop the frame first, and jump here. */
        bool is_frame_popped = RETURN_ADDRESS == (uintptr_t)call_site;
        bt_marker_close_zones(
            marker, returning_depth(marker, (uintptr_t)function, BT_CALLER_SP, is_frame_popped));
        bt_marker_release(marker);
    }
    if (BT_UNLIKELY(other_exit))
        other_exit(function, call_site);
}
