/* The elements of an XML document, one at a time and within limits.
 *
 * A document type declaration is refused, so no entity is ever defined and nothing else is loaded.
 */
#pragma once

#include "analyzer/formats/source.h"

enum bt_xml_step {
    BT_XML_FAIL,  /* with the error set */
    BT_XML_ENTER, /* the handler hears of the element's children, and of its end */
    BT_XML_SKIP,  /* it hears no more of this element */
};

struct bt_xml_handler {
    /* The root's depth is 0. `attributes` holds a name, its value and so on, up to a NULL. */
    enum bt_xml_step (*begin)(void *context, size_t depth, const char *name,
                              const char **attributes, struct bt_error *error);
    void (*end)(void *context, size_t depth);
    void *context;
};

/* Reads the whole source. A message about its text gets the line and the column in front. */
bool bt_xml_stream(struct bt_source *source, const struct bt_xml_handler *handler,
                   struct bt_error *error);
