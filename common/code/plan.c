#include "common/code/plan.h"

#include "common/code/planner/arrivals.h"
#include "common/code/planner/choice.h"
#include "common/code/planner/inlined.h"
#include "common/code/planner/safety.h"
#include "common/symbols/demangle.h"

struct planning {
    struct bt_binary_code binary;
    struct bt_function_request requests[BT_MOST_PLAN_REQUESTS];
    /* Sets of requests, as bits. */
    uint64_t wanted;
    uint64_t exact;
    uint64_t answered;
    bt_choices choices;
    struct bt_inlined inlined;
    struct bt_plan *plan;
};

bool bt_plan_concerns(const char *text, const char *path)
{
    BT_CLEANUP(bt_request_deinit) struct bt_function_request request;
    bt_request_init(&request, text);
    return bt_request_is_for_binary(&request, path);
}

static const char *exported_name(const struct bt_binary_code *binary,
                                 const struct bt_choice *choice)
{
    if (choice->symbol && bt_is_exported_as(binary, choice->address, choice->symbol->name))
        return choice->symbol->name;
    return bt_map_get_pointer(&binary->exported, choice->address);
}

static void add_functions(struct planning *planning)
{
    BT_AUTO_FREE char **labels = bt_allocate(planning->choices.count, sizeof *labels);
    bt_label_choices(&planning->binary, &planning->choices, labels);
    bt_array_for_each(choice, &planning->choices) {
        planning->answered |= choice->requests;
        bt_array_push(&planning->plan->functions,
                      (struct bt_planned_function){
                          .requests = choice->requests,
                          .address = choice->address,
                          .name = labels[choice - planning->choices.items],
                          .symbol = bt_copy_text(exported_name(&planning->binary, choice)),
                          .refusal = bt_copy_text(""),
                          .caveat = bt_copy_text(""),
                      });
    }
}

/* A name for other code that the linker or the programmer made one with this. */
static char *other_function_at(const struct bt_binary_code *binary, const struct bt_symbol *symbol)
{
    BT_AUTO_FREE char *own = bt_demangle(symbol->name);
    size_t count;
    const struct bt_symbol_candidate *names = bt_names_at(binary, symbol->address, &count);
    for (size_t i = 0; i < count; i++) {
        char *other = bt_demangle(names[i].symbol.name);
        if (*other != '_' && !names[i].is_obsolete && !strstr(other, own) && !strstr(own, other))
            return other;
        free(other);
    }
    return NULL;
}

static bool is_inlined(const struct planning *planning, const struct bt_symbol *symbol)
{
    if (!planning->inlined.names.count)
        return false;
    BT_AUTO_FREE char *name = bt_demangle(symbol->name);
    BT_AUTO_FREE char *parameters = bt_demangle_parameters(symbol->name);
    return bt_map_get(&planning->inlined.names, bt_inlined_key(name, parameters)) ||
           bt_map_get(&planning->inlined.names, bt_inlined_key(name, ""));
}

static void add_caveat(const struct planning *planning, const struct bt_symbol *symbol,
                       unsigned arrivals, struct bt_planned_function *function)
{
    const struct bt_binary_code *binary = &planning->binary;
    bool is_exact = function->requests & planning->exact;
    BT_AUTO_FREE char *other = is_exact ? other_function_at(binary, symbol) : NULL;
    /* On aarch64 the search does not see an address that is put together. */
    bool is_unused =
        is_exact && !arrivals && !*function->symbol && binary->image->machine == EM_X86_64;
    if (is_inlined(planning, symbol)) {
        bt_replace_text(&function->caveat,
                        "some of its calls are inlined, and those are not counted");
    } else if (is_unused) {
        bt_replace_text(&function->caveat, "nothing calls this copy, so it was probably inlined");
    } else if (other) {
        free(function->caveat);
        function->caveat = bt_format("it shares its code with %s, whose calls count too", other);
    }
}

static bool is_second_part(const struct bt_symbol *symbol)
{
    return symbol && strstr(symbol->name + bt_symbol_stem_length(symbol->name), ".part.");
}

/* GCC may split `f` into a head and `f.part.0`, which the head calls, and inline the head. Timing
 * both would count a call twice. So the head is timed if it is there, and else the part. */
static void join_parts(struct planning *planning, const unsigned *arrivals)
{
    struct bt_planned_function *functions = planning->plan->functions.items;
    const bt_choices *choices = &planning->choices;
    struct bt_map heads = {0}; /* by name: an index plus one */
    for (size_t i = 0; i < choices->count; i++)
        if (choices->items[i].symbol && !is_second_part(choices->items[i].symbol))
            bt_map_put(&heads, bt_hash_bytes(functions[i].name, strlen(functions[i].name)), i + 1);
    for (size_t i = 0; i < choices->count; i++) {
        if (!is_second_part(choices->items[i].symbol))
            continue;
        uint64_t found =
            bt_map_get(&heads, bt_hash_bytes(functions[i].name, strlen(functions[i].name)));
        struct bt_planned_function *head = found ? &functions[found - 1] : NULL;
        if (!head || !head->has_patch || (!arrivals[found - 1] && !*head->symbol)) {
            bt_replace_text(&functions[i].caveat,
                            "its first part is inlined, and calls that end there are not counted");
            if (head)
                head->requests = 0;
            continue;
        }
        functions[i].requests = 0;
        if (arrivals[i] & BT_FROM_ANOTHER)
            bt_replace_text(&head->caveat,
                            "some of its calls are inlined, and those are not counted");
    }
    bt_map_deinit(&heads);
}

static void drop_unwanted(struct bt_plan *plan)
{
    size_t kept = 0;
    bt_array_for_each(function, &plan->functions) {
        if (function->requests)
            plan->functions.items[kept++] = *function;
        else
            bt_planned_function_deinit(function);
    }
    plan->functions.count = kept;
}

/* A system library's debug file is large, and is not read for each name that it lacks. */
static uint64_t requests_for_dwarf(const struct planning *planning)
{
    uint64_t requests = 0;
    for (uint64_t left = planning->wanted; left; left &= left - 1) {
        const struct bt_function_request *request = &planning->requests[__builtin_ctzll(left)];
        if (*request->function && !request->is_everything &&
            (planning->answered & left & -left || *request->binary ||
             planning->binary.image->is_program || !planning->binary.debug.elf))
            requests |= left & -left;
    }
    return requests;
}

static void add_misses(struct planning *planning)
{
    bt_array_for_each(miss, &planning->plan->misses)
        planning->answered |= UINT64_C(1) << miss->request;
    for (uint64_t left = planning->wanted & ~planning->answered; left; left &= left - 1) {
        uint32_t index = (uint32_t)__builtin_ctzll(left);
        if (planning->inlined.requests >> index & 1)
            bt_array_push(
                &planning->plan->misses,
                (struct bt_plan_miss){index, 0,
                                      bt_format("it is inlined into all its callers in %s",
                                                bt_image_name(planning->binary.image))});
        else
            bt_suggest_functions(&planning->binary, &planning->requests[index], index,
                                 planning->plan);
    }
}

static void make(struct planning *planning)
{
    struct bt_plan *plan = planning->plan;
    bt_choose_functions(&planning->binary, planning->requests, planning->wanted, &planning->choices,
                        plan);
    add_functions(planning);
    size_t count = plan->functions.count;
    BT_AUTO_FREE unsigned *arrivals = bt_allocate(count, sizeof *arrivals);
    if (count)
        bt_prove_patches(&planning->binary, plan->functions.items, count, arrivals);
    bt_find_inlined(&planning->binary, planning->requests, requests_for_dwarf(planning),
                    &planning->inlined);
    for (size_t i = 0; i < count; i++) {
        const struct bt_choice *choice = &planning->choices.items[i];
        struct bt_planned_function *function = &plan->functions.items[i];
        if (choice->symbol && !bt_map_get(&planning->binary.resolvers, choice->address))
            add_caveat(planning, choice->symbol, arrivals[i], function);
        /* A pattern does not mean the cold parts in stripped code. */
        if (!choice->symbol && strcmp(function->refusal, BT_NOT_A_FUNCTION) == 0)
            function->requests &= planning->exact;
    }
    join_parts(planning, arrivals);
    drop_unwanted(plan);
    add_misses(planning);
}

void bt_plan_make(struct bt_image *image, const bt_texts *requests, struct bt_plan *plan)
{
    struct planning planning = {.plan = plan};
    size_t count = BT_MIN(requests->count, BT_MOST_PLAN_REQUESTS);
    for (size_t i = 0; i < count; i++) {
        struct bt_function_request *request = &planning.requests[i];
        bt_request_init(request, requests->items[i]);
        bool is_for_program = request->is_everything && !*request->binary;
        if (is_for_program ? image->is_program : bt_request_is_for_binary(request, image->path))
            planning.wanted |= UINT64_C(1) << i;
        planning.exact |= (uint64_t)!request->is_pattern << i;
    }
    if (planning.wanted) {
        if (bt_binary_code_init(&planning.binary, image))
            make(&planning);
        bt_binary_code_deinit(&planning.binary);
    }
    bt_array_deinit(&planning.choices);
    bt_map_deinit(&planning.inlined.names);
    for (size_t i = 0; i < count; i++)
        bt_request_deinit(&planning.requests[i]);
}
