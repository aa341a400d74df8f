/* print_plan BINARY TEXT...: a line for each function and each miss, for checks against objdump. */
#include "common/code/plan.h"

#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    struct bt_error error = {.message = "usage: print_plan BINARY TEXT..."};
    BT_AUTO_IMAGE *image = argc > 2 ? bt_image_open(argv[1], &error) : NULL;
    if (!image) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    BT_CLEANUP(bt_plan_deinit) struct bt_plan plan = {0};
    bt_plan_make(image, &(bt_texts){.items = argv + 2, .count = (size_t)argc - 2}, &plan);
    bt_array_for_each(function, &plan.functions)
        printf("%" PRIx64 "\t%" PRIx64 "\t%u\t%s\t%s\t%s\n", function->address,
               function->patch.address, function->patch.size, function->name, function->refusal,
               function->caveat);
    bt_array_for_each(miss, &plan.misses)
        printf("0\t0\t0\t%s\t%s\t\n", argv[2 + miss->request], miss->reason);
    return 0;
}
