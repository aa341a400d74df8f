/* The words of Backtrail's XML, which its reader and its writer share. backtrail.xsd explains them.
 *
 * Attributes of rows and of the info are named after their columns and fields (common/capture), so
 * a new one needs only a line in the schema.
 */
#pragma once

#include "common/capture/capture.h"

/* A name for some bits of a number. Lists end with a NULL text. */
struct bt_xml_word {
    const char *text;
    uint32_t mask;
    uint32_t value;
};

/* The element of one row; the table's own is its schema's name. */
extern const char *const bt_xml_row_names[BT_TABLE_END];

/* NULL when the column is a plain number, or no number. */
const struct bt_xml_word *bt_xml_column_words(enum bt_table_id table,
                                              const struct bt_column *column);

/* Whether a column is an address, and is written in hexadecimal. */
bool bt_xml_column_is_address(const struct bt_column *column);

/* What the events on one kind of track, and their fields, are called. */
struct bt_xml_event_names {
    const char *element;
    const char *value;
    const char *reference;
    const char *tag;
    const struct bt_xml_word *tag_words; /* NULL for a plain number */
};

/* NULL for a kind that this version does not know. */
const struct bt_xml_event_names *bt_xml_event_names(uint32_t kind);

/* The element of one item of a list in the info, for the caller to free: "argument". NULL for a
 * field that is written as an attribute. */
char *bt_xml_item_name(const struct bt_info_field *field);

/* Appends the words that hold, with spaces between them, and then the other bits as a number. */
void bt_xml_add_words(bt_buffer *output, const struct bt_xml_word *words, uint32_t value);

/* The reverse. Words that a later version added are passed over. */
uint32_t bt_xml_read_words(const char *text, const struct bt_xml_word *words);
