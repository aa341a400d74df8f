#include "common/capture/rows.h"

#include <string.h>

#define COLUMN(row, field, table)                                                                  \
    {                                                                                              \
        .name = #field, .offset = offsetof(struct bt_##row, field),                                \
        .size = sizeof((struct bt_##row *)0)->field, .refers_to = BT_TABLE_##table                 \
    }

/* The order of tables and columns is the file's: add at the end only. */
const struct bt_schema bt_schemas[BT_TABLE_END] = {
    [BT_TABLE_STRINGS] = {.name = "strings", .row_size = sizeof(char *)},
    [BT_TABLE_BINARIES] = {"binaries",
                           sizeof(struct bt_binary),
                           {COLUMN(binary, path, STRINGS), COLUMN(binary, build_id, STRINGS),
                            COLUMN(binary, flags, NONE)}},
    [BT_TABLE_FUNCTIONS] = {"functions",
                            sizeof(struct bt_function),
                            {COLUMN(function, name, STRINGS), COLUMN(function, binary, BINARIES),
                             COLUMN(function, file, STRINGS), COLUMN(function, line, NONE),
                             COLUMN(function, flags, NONE), COLUMN(function, parameters, STRINGS),
                             COLUMN(function, origin, STRINGS)}},
    [BT_TABLE_LOCATIONS] = {"locations",
                            sizeof(struct bt_location),
                            {COLUMN(location, function, FUNCTIONS), COLUMN(location, offset, NONE),
                             COLUMN(location, file, STRINGS), COLUMN(location, line, NONE),
                             COLUMN(location, flags, NONE)}},
    [BT_TABLE_STACKS] = {"stacks",
                         sizeof(struct bt_stack),
                         {COLUMN(stack, parent, STACKS), COLUMN(stack, location, LOCATIONS)}},
    [BT_TABLE_THREADS] = {"threads",
                          sizeof(struct bt_thread),
                          {COLUMN(thread, pid, NONE), COLUMN(thread, tid, NONE),
                           COLUMN(thread, name, STRINGS), COLUMN(thread, process, STRINGS),
                           COLUMN(thread, start, NONE), COLUMN(thread, end, NONE),
                           COLUMN(thread, flags, NONE), COLUMN(thread, kind, NONE),
                           COLUMN(thread, command, STRINGS),
                           COLUMN(thread, former_command, STRINGS)}},
    [BT_TABLE_METRICS] = {"metrics",
                          sizeof(struct bt_metric),
                          {COLUMN(metric, name, STRINGS), COLUMN(metric, unit, STRINGS),
                           COLUMN(metric, period, NONE), COLUMN(metric, role, NONE),
                           COLUMN(metric, flags, NONE)}},
    [BT_TABLE_TRACKS] = {"tracks",
                         sizeof(struct bt_track),
                         {COLUMN(track, kind, NONE), COLUMN(track, thread, THREADS),
                          COLUMN(track, metric, METRICS), COLUMN(track, name, STRINGS),
                          COLUMN(track, unit, STRINGS), COLUMN(track, depth, NONE),
                          COLUMN(track, flags, NONE), COLUMN(track, role, NONE)}},
    [BT_TABLE_ARCS] = {"arcs",
                       sizeof(struct bt_arc),
                       {COLUMN(arc, kind, NONE), COLUMN(arc, caller, LOCATIONS),
                        COLUMN(arc, callee, LOCATIONS), COLUMN(arc, count, NONE)}},
    [BT_TABLE_ARGUMENTS] = {"arguments",
                            sizeof(struct bt_argument),
                            {COLUMN(argument, previous, ARGUMENTS), COLUMN(argument, name, STRINGS),
                             COLUMN(argument, type, NONE), COLUMN(argument, integer, NONE),
                             COLUMN(argument, text, STRINGS)}},
    [BT_TABLE_CODE] = {"code",
                       sizeof(struct bt_code_run),
                       {COLUMN(code_run, binary, BINARIES), COLUMN(code_run, offset, NONE),
                        COLUMN(code_run, bytes, STRINGS), COLUMN(code_run, address, NONE),
                        COLUMN(code_run, function, FUNCTIONS), COLUMN(code_run, machine, NONE),
                        COLUMN(code_run, flags, NONE)}},
    [BT_TABLE_CODE_NOTES] = {"code_notes",
                             sizeof(struct bt_code_note),
                             {COLUMN(code_note, run, CODE), COLUMN(code_note, at, NONE),
                              COLUMN(code_note, kind, NONE), COLUMN(code_note, depth, NONE),
                              COLUMN(code_note, name, STRINGS), COLUMN(code_note, declared, NONE),
                              COLUMN(code_note, file, STRINGS), COLUMN(code_note, line, NONE)}},
};

int64_t bt_column_get(const struct bt_column *column, const void *row)
{
    uint32_t narrow = 0;
    int64_t wide = 0;
    memcpy(column->size == sizeof wide ? (void *)&wide : &narrow,
           (const char *)row + column->offset, column->size);
    return wide + narrow;
}

bool bt_column_set(const struct bt_column *column, void *row, int64_t value)
{
    uint32_t narrow = (uint32_t)value;
    bool is_wide = column->size == sizeof value;
    memcpy((char *)row + column->offset, is_wide ? (void *)&value : &narrow, column->size);
    return is_wide || narrow == value;
}
