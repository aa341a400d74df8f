#include "daemon/agent/zones.h"

#include "daemon/agent/lookup.h"
#include "daemon/agent/marker.h"
#include "daemon/agent/sampling/signal_stack.h"

/* How far a function's stack pointer moves for the arguments that it pushes. */
#define PUSHED_ARGUMENTS 256

#define RETURN_ADDRESS ((uintptr_t)__builtin_return_address(0))

#if defined __x86_64__ || defined __i386__
#define CALLS_PUSH_THEIR_SITE true
#else
#define CALLS_PUSH_THEIR_SITE false
#endif

/* False when it takes end_of_frame to tell whether the zone above is in the new function's frame.
 */
static inline bool is_surely_above(const struct bt_open_zone *above, uintptr_t sp,
                                   uintptr_t call_site)
{
    /* An inlined function has the return address of the one around it, and a marked zone may be in
     * the very same frame. */
    if (!CALLS_PUSH_THEIR_SITE || !call_site || !above->call_site || above->call_site == call_site)
        return true;
    /* The usual case: the zone above made this call. */
    const uintptr_t *last = (const uintptr_t *)above->sp - 1;
    return (uintptr_t)last >= sp && ((uintptr_t)last ^ sp) < 4096 && *last == call_site;
}

/* A function's frame ends at its return address, and what was opened within that span is gone. The
 * call instruction put the address on the stack, so the search cannot run off it. */
static inline uintptr_t end_of_frame(const struct bt_open_zone *above, uintptr_t sp,
                                     uintptr_t call_site)
{
    if (is_surely_above(above, sp, call_site))
        return 0;
    const uintptr_t *word = (const uintptr_t *)sp;
    while (*word != call_site)
        word++;
    return (uintptr_t)(word + 1);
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

__attribute__((noinline)) static uint64_t begin_in_any_way(struct backtrail_site_1 *site,
                                                           const char *name, int is_literal,
                                                           uintptr_t sp, uintptr_t origin)
{
    struct bt_marker *marker = bt_marker_acquire(sp, BT_RING_FOR_MARKS);
    if (!marker)
        return 0;
    uint64_t token = 0;
    struct bt_open_zone *zone = next_zone(marker, sp, origin, 0);
    if (zone) {
        zone->function = 0;
        zone->token = token = ++marker->last_token;
        zone->name = (struct bt_given_name){site, name ? name : "", is_literal};
        bt_marker_open_zone(marker);
    }
    bt_marker_release(marker);
    return token;
}

/* Whether living_depth would keep all zones that are at this height or below, as far as is plain.
 */
static inline bool are_neighbours_alive(const struct bt_marker *marker, uintptr_t sp,
                                        uintptr_t origin)
{
    const struct bt_open_zone *zones = marker->zones;
    for (uint32_t i = marker->depth; i > 0 && zones[i - 1].sp <= sp; i--)
        if (BT_UNLIKELY(zones[i - 1].sp < sp || zones[i - 1].origin == origin))
            return false;
    return true;
}

/* For a literal, once no open zone is in doubt. Releases the marker. */
__attribute__((always_inline)) static inline uint64_t begin_quickly(struct backtrail_site_1 *site,
                                                                    const char *name,
                                                                    struct bt_marker *marker,
                                                                    uintptr_t sp, uintptr_t origin)
{
    uint32_t id = __atomic_load_n(&site->id, __ATOMIC_RELAXED), slot = id % BT_WIRE_SLOTS;
    if (BT_LIKELY(marker->names[slot] == bt_literal_key(id, name) &&
                  bt_marker_has_clear_way(marker))) {
        struct bt_open_zone *zone = &marker->zones[marker->depth];
        zone->sp = sp;
        zone->origin = origin;
        zone->function = zone->call_site = 0;
        zone->token = ++marker->last_token;
        if (BT_LIKELY(bt_marker_write_quickly(marker, BT_WIRE_ZONE, slot, 0))) {
            uint64_t token = marker->last_token;
            bt_marker_release(marker);
            return token;
        }
    }
    bt_marker_release(marker);
    return begin_in_any_way(site, name, true, sp, origin);
}

/* Apart from bt_zone_begin, which then has no registers to save. */
__attribute__((noinline)) static uint64_t begin_among_neighbours(struct backtrail_site_1 *site,
                                                                 const char *name,
                                                                 struct bt_marker *marker,
                                                                 uintptr_t sp, uintptr_t origin)
{
    if (are_neighbours_alive(marker, sp, origin))
        return begin_quickly(site, name, marker, sp, origin);
    bt_marker_release(marker);
    return begin_in_any_way(site, name, true, sp, origin);
}

uint64_t bt_zone_begin(struct backtrail_site_1 *site, const char *name, int is_literal)
{
    struct bt_marker *marker =
        BT_LIKELY(is_literal) ? bt_marker_acquire_quickly(BT_CALLER_SP) : NULL;
    if (BT_UNLIKELY(!marker))
        return begin_in_any_way(site, name, is_literal, BT_CALLER_SP, RETURN_ADDRESS);
    if (marker->depth && marker->zones[marker->depth - 1].sp <= BT_CALLER_SP)
        return begin_among_neighbours(site, name, marker, BT_CALLER_SP, RETURN_ADDRESS);
    return begin_quickly(site, name, marker, BT_CALLER_SP, RETURN_ADDRESS);
}

__attribute__((noinline)) static void end_in_any_way(uint64_t token, uintptr_t sp)
{
    struct bt_marker *marker = bt_marker_acquire_if_open(sp);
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

void bt_zone_end(uint64_t token)
{
    struct bt_marker *marker = bt_marker_acquire_quickly(BT_CALLER_SP);
    if (marker) {
        bool is_closed = BT_LIKELY(bt_marker_has_clear_way(marker) && marker->depth &&
                                   marker->zones[marker->depth - 1].token == token) &&
                         bt_marker_write_quickly(marker, BT_WIRE_LEAVE, 0, 0);
        bt_marker_release(marker);
        if (BT_LIKELY(is_closed))
            return;
    }
    end_in_any_way(token, BT_CALLER_SP);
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
static atomic_bool has_no_other_hooks;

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
    has_no_other_hooks = enter == leave;
}

static inline void describe_call(struct bt_open_zone *zone, void *function)
{
    zone->function = (uintptr_t)function;
    zone->token = BT_NO_TOKEN;
}

static inline struct bt_marker *acquire_for_call_quickly(uintptr_t sp)
{
    return BT_UNLIKELY(!atomic_load_explicit(&has_no_other_hooks, memory_order_relaxed))
               ? NULL
               : bt_marker_acquire_quickly(sp);
}

__attribute__((noinline)) static void enter_in_any_way(void *function, void *call_site,
                                                       uintptr_t sp, uintptr_t origin)
{
    find_other_hooks();
    struct bt_marker *marker = bt_marker_acquire(sp, BT_RING_FOR_CALLS);
    if (marker) {
        struct bt_open_zone *zone = next_zone(marker, sp, origin, (uintptr_t)call_site);
        if (zone) {
            describe_call(zone, function);
            bt_marker_open_zone(marker);
        }
        bt_marker_release(marker);
    }
    if (BT_UNLIKELY(other_enter))
        other_enter(function, call_site);
}

static inline bool enter_quickly(struct bt_marker *marker, void *function, uintptr_t call_site,
                                 uintptr_t sp, uintptr_t origin)
{
    struct bt_open_zone *zone = &marker->zones[marker->depth];
    if (BT_UNLIKELY(!bt_marker_has_clear_way(marker) || !are_neighbours_alive(marker, sp, origin) ||
                    (marker->depth && !is_surely_above(zone - 1, sp, call_site))))
        return false;
    zone->sp = sp;
    zone->origin = origin;
    zone->call_site = call_site;
    describe_call(zone, function);
    return bt_marker_write_quickly(marker, BT_WIRE_CALL, 0, (uintptr_t)function);
}

BT_EXPORT void __cyg_profile_func_enter(void *function, void *call_site)
{
    struct bt_marker *marker = acquire_for_call_quickly(BT_CALLER_SP);
    if (marker) {
        bool is_open =
            enter_quickly(marker, function, (uintptr_t)call_site, BT_CALLER_SP, RETURN_ADDRESS);
        bt_marker_release(marker);
        if (BT_LIKELY(is_open))
            return;
    }
    enter_in_any_way(function, call_site, BT_CALLER_SP, RETURN_ADDRESS);
}

__attribute__((noinline)) static void exit_in_any_way(void *function, void *call_site, uintptr_t sp,
                                                      bool is_frame_popped)
{
    struct bt_marker *marker = bt_marker_acquire_if_open(sp);
    if (marker) {
        bt_marker_close_zones(marker,
                              returning_depth(marker, (uintptr_t)function, sp, is_frame_popped));
        bt_marker_release(marker);
    }
    if (BT_UNLIKELY(other_exit))
        other_exit(function, call_site);
}

/* Whether returning_depth would find the innermost zone, without a search. */
static inline bool is_innermost(const struct bt_marker *marker, uintptr_t function, uintptr_t sp,
                                bool is_frame_popped)
{
    uint32_t depth = marker->depth;
    if (!depth || depth == BT_WIRE_MOST_DEPTH)
        return false;
    const struct bt_open_zone *zone = &marker->zones[depth - 1];
    return zone->function == function &&
           (zone->sp >= sp || depth == 1 || (is_frame_popped && zone[-1].sp >= sp));
}

BT_EXPORT void __cyg_profile_func_exit(void *function, void *call_site)
{
    /* The compiler may pop the frame first, and jump here. */
    bool is_frame_popped = RETURN_ADDRESS == (uintptr_t)call_site;
    struct bt_marker *marker = acquire_for_call_quickly(BT_CALLER_SP);
    if (marker) {
        bool is_closed = is_innermost(marker, (uintptr_t)function, BT_CALLER_SP, is_frame_popped) &&
                         bt_marker_has_clear_way(marker) &&
                         bt_marker_write_quickly(marker, BT_WIRE_LEAVE, 0, 0);
        bt_marker_release(marker);
        if (BT_LIKELY(is_closed))
            return;
    }
    exit_in_any_way(function, call_site, BT_CALLER_SP, is_frame_popped);
}
