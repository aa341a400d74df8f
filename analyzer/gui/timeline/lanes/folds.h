/* The box that stands for the frames of a folded trunk, or for as many as a stack has of it. */
#pragma once

#include "analyzer/gui/timeline/lanes/lane.h"

void bt_fold_label(struct bt_stroke *stroke, const struct bt_box *box, struct bt_pixels extent);
void bt_fold_describe(struct bt_probe *probe, const struct bt_box *box);
