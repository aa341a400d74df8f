#include "common/code/planner/choice.h"

#include "common/base/suggestion.h"
#include "common/base/text.h"
#include "common/code/planner/body.h"
#include "common/code/planner/safety.h"
#include "common/symbols/by_address.h"
#include "common/symbols/demangle.h"

#define MOST_SUGGESTIONS 3
/* Past this, only names that hold what was typed are demangled for suggestions. */
#define MOST_NAMES_COMPARED 50000

static uint64_t hash_text(const char *text)
{
    return bt_hash_bytes(text, strlen(text));
}

static void add_miss(struct bt_plan *plan, uint32_t index, uint32_t rank, char *reason)
{
    bt_array_push(&plan->misses, (struct bt_plan_miss){index, rank, reason});
}

static void choose_address(const struct bt_binary_code *binary, uint64_t address, uint32_t index,
                           bt_choices *choices, struct bt_plan *plan)
{
    const struct bt_routine *routine = bt_routine_at(binary, address, NULL);
    size_t count;
    const struct bt_symbol_candidate *names = bt_names_at(binary, address, &count);
    BT_AUTO_FREE char *import = bt_plt_entry_at(binary, address);
    if (import) {
        add_miss(plan, index, 0, bt_copy_text("it is in the PLT; give the function's name"));
    } else if (routine && routine->start != address && !names) {
        BT_AUTO_FREE char *name = bt_name_of_address(binary, routine->start);
        add_miss(plan, index, 0, bt_format("no function begins there; did you mean %s?", name));
    } else {
        bt_array_push(choices, (struct bt_choice){address, UINT64_C(1) << index,
                                                  names ? &names->symbol : NULL});
    }
}

/* An old version of a symbol mostly calls the current one, and a call would count twice. */
static void choose_names(const struct bt_binary_code *binary,
                         const struct bt_function_request *request, uint64_t bit,
                         bt_choices *choices)
{
    BT_ARRAY(const struct bt_symbol_candidate *) found = {0};
    struct bt_map current = {0};
    bt_array_for_each(name, &binary->names) {
        const char *symbol = name->symbol.name;
        if (!bt_request_matches_symbol(request, symbol, name->symbol.unit) ||
            (bt_symbol_is_cold(symbol) && strcmp(symbol, request->function) != 0))
            continue;
        bt_array_push(&found, name);
        if (!name->is_obsolete)
            bt_map_put(&current, hash_text(symbol), true);
    }
    uint64_t last = 0;
    bt_array_for_each(name, &found) {
        const struct bt_symbol *symbol = &(*name)->symbol;
        if (symbol->address == last ||
            ((*name)->is_obsolete && bt_map_get(&current, hash_text(symbol->name))))
            continue;
        last = symbol->address;
        bt_array_push(choices, (struct bt_choice){symbol->address, bit, symbol});
    }
    bt_array_deinit(&found);
    bt_map_deinit(&current);
}

static void choose_unnamed(const struct bt_binary_code *binary, uint64_t bit, bt_choices *choices)
{
    bt_array_for_each(routine, &binary->routines) {
        BT_AUTO_FREE char *import =
            routine->symbol ? NULL : bt_plt_entry_at(binary, routine->start);
        if (!routine->symbol && !import)
            bt_array_push(choices, (struct bt_choice){routine->start, bit, NULL});
    }
}

static int compare_choices(const void *first, const void *second)
{
    const struct bt_choice *a = first, *b = second;
    return a->address != b->address ? BT_COMPARE(a->address, b->address)
                                    : BT_COMPARE(a->requests, b->requests);
}

void bt_choose_functions(const struct bt_binary_code *binary,
                         const struct bt_function_request *requests, uint64_t wanted,
                         bt_choices *choices, struct bt_plan *plan)
{
    for (; wanted; wanted &= wanted - 1) {
        uint32_t index = (uint32_t)__builtin_ctzll(wanted);
        const struct bt_function_request *request = &requests[index];
        size_t before = choices->count;
        if (*request->function)
            choose_names(binary, request, wanted & -wanted, choices);
        else if (request->address)
            choose_address(binary, request->address, index, choices, plan);
        if (request->is_everything)
            choose_unnamed(binary, wanted & -wanted, choices);
        if (choices->count > BT_MOST_PLANNED_FUNCTIONS) {
            add_miss(
                plan, index, 0,
                bt_format("it means %zu functions of %s, and at most %d can be timed in one binary",
                          choices->count - before, bt_image_name(binary->image),
                          BT_MOST_PLANNED_FUNCTIONS));
            choices->count = before;
        }
    }
    bt_array_sort(choices, compare_choices);
    size_t kept = 0;
    bt_array_for_each(choice, choices) {
        if (kept && choices->items[kept - 1].address == choice->address)
            choices->items[kept - 1].requests |= choice->requests;
        else
            choices->items[kept++] = *choice;
    }
    choices->count = kept;
}

static char *parameters_of(const struct bt_symbol *symbol)
{
    return bt_demangle_parameters(symbol->name);
}

/* It calls the other destructor, or holds a copy of it. */
static char *deleting_of(const struct bt_symbol *symbol)
{
    size_t length = bt_symbol_stem_length(symbol->name);
    bool deletes = bt_symbol_is_mangled(symbol->name) && length > 4 &&
                   strncmp(symbol->name + length - 4, "D0Ev", 4) == 0;
    return bt_copy_text(deletes ? " [deleting]" : "");
}

static char *unit_of(const struct bt_symbol *symbol)
{
    return symbol->unit ? bt_format(" [%s]", symbol->unit) : bt_copy_text("");
}

/* Appends the detail to each label whose namesakes do not all have the same. */
static void add_detail(const bt_choices *choices, char **labels,
                       char *(*detail_of)(const struct bt_symbol *symbol))
{
    enum {
        VARIES = 1
    };
    struct bt_map counts = {0}, details = {0}; /* by label */
    for (size_t i = 0; i < choices->count; i++)
        bt_map_put(&counts, hash_text(labels[i]), bt_map_get(&counts, hash_text(labels[i])) + 1);
    for (size_t i = 0; i < choices->count; i++) {
        const struct bt_symbol *symbol = choices->items[i].symbol;
        uint64_t key = hash_text(labels[i]), known = bt_map_get(&details, key);
        /* A clone is local to its file, whether the function is or not. */
        bool is_clone = symbol && symbol->name[bt_symbol_stem_length(symbol->name)];
        if (!symbol || bt_map_get(&counts, key) == 1 || (is_clone && detail_of == unit_of))
            continue;
        BT_AUTO_FREE char *detail = detail_of(symbol);
        uint64_t value = hash_text(detail) | 2;
        bt_map_put(&details, key, known && known != value ? VARIES : value);
    }
    for (size_t i = 0; i < choices->count; i++) {
        if (!choices->items[i].symbol || bt_map_get(&details, hash_text(labels[i])) != VARIES)
            continue;
        BT_AUTO_FREE char *label = labels[i], *detail = detail_of(choices->items[i].symbol);
        labels[i] = bt_format("%s%s", label, detail);
    }
    bt_map_deinit(&counts);
    bt_map_deinit(&details);
}

void bt_label_choices(const struct bt_binary_code *binary, const bt_choices *choices, char **labels)
{
    for (size_t i = 0; i < choices->count; i++) {
        const struct bt_choice *choice = &choices->items[i];
        labels[i] = choice->symbol ? bt_demangle(choice->symbol->name)
                                   : bt_name_of_address(binary, choice->address);
    }
    add_detail(choices, labels, parameters_of);
    add_detail(choices, labels, deleting_of);
    add_detail(choices, labels, unit_of);
}

struct near_name {
    uint64_t distance;
    char *name;
};

static void offer(struct near_name *nearest, const char *typed, const char *name)
{
    size_t typed_length = strlen(typed), length = strlen(name);
    if ((length > typed_length + 2 || length + 2 < typed_length) && !strcasestr(name, typed))
        return;
    struct bt_suggestion suggestion = {.typed = typed};
    bt_suggestion_offer(&suggestion, name);
    /* A method's name without its class is as near as a slip of the fingers. */
    if (length > typed_length && bt_text_ends_with(name, typed) &&
        name[length - typed_length - 1] == ':')
        suggestion = (struct bt_suggestion){.best = name, .distance = 1};
    struct near_name *worst = &nearest[MOST_SUGGESTIONS - 1];
    for (size_t i = 0; i < MOST_SUGGESTIONS; i++)
        if (nearest[i].name && strcmp(nearest[i].name, name) == 0)
            return;
    if (!suggestion.best || suggestion.distance >= worst->distance)
        return;
    bt_replace_text(&worst->name, name);
    worst->distance = suggestion.distance;
    qsort(nearest, MOST_SUGGESTIONS, sizeof *nearest, bt_compare_starts);
}

void bt_suggest_functions(const struct bt_binary_code *binary,
                          const struct bt_function_request *request, uint32_t index,
                          struct bt_plan *plan)
{
    const char *typed = request->is_pattern ? request->word : request->function;
    struct near_name nearest[MOST_SUGGESTIONS];
    for (size_t i = 0; i < MOST_SUGGESTIONS; i++)
        nearest[i] = (struct near_name){UINT64_MAX, NULL};
    BT_AUTO_FREE char *bare = bt_format("%.*s", (int)strcspn(typed, "("), typed);
    bt_array_for_each(candidate, &binary->names) {
        const char *symbol = candidate->symbol.name;
        if (!*bare ||
            (binary->names.count > MOST_NAMES_COMPARED && !strcasestr(symbol, request->word)))
            continue;
        BT_AUTO_FREE char *name = bt_demangle(symbol);
        if (!request->has_details || strcmp(name, bare) != 0) {
            offer(nearest, bare, name);
            continue;
        }
        BT_AUTO_FREE char *parameters = bt_demangle_parameters(symbol);
        BT_AUTO_FREE char *overload = bt_format("%s%s", name, parameters);
        offer(nearest, bare, overload);
    }
    BT_AUTO_BUFFER text = {0};
    for (size_t i = 0; i < MOST_SUGGESTIONS && nearest[i].name; i++) {
        bool is_last = i + 1 == MOST_SUGGESTIONS || !nearest[i + 1].name;
        bt_buffer_add_format(&text, "%s%s%s",
                             !i        ? "did you mean "
                             : is_last ? " or "
                                       : ", ",
                             nearest[i].name, is_last ? "?" : "");
        free(nearest[i].name);
    }
    if (text.count)
        add_miss(plan, index, 1 + (uint32_t)nearest[0].distance, bt_buffer_take_text(&text));
}
