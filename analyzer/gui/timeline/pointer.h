/* What the pointer does on the timeline: hover, click, drag and the wheel. */
#pragma once

#include "analyzer/gui/timeline/timeline.h"

void bt_timeline_pointer_attach(BtTimeline *timeline);
