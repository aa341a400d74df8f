/* What the seeds of both halves of the protocol are made of. */
#pragma once

#include "common/base/buffer.h"
#include "common/link/wire.h"

/* A capture's name that will also do as a variable. */
#define FUZZ_TEXT "a=b.trail"
/* The one program that is being recorded. */
#define FUZZ_PID 7

/* By the descriptor, so that a field that is added later is seeded too. Every text is FUZZ_TEXT,
 * every pid FUZZ_PID and every other number `number`. Only with a number are there messages within,
 * whose numbers are 0. Of a oneof the last is set. Free with protobuf_c_message_free_unpacked. */
void *fuzz_make_message(const ProtobufCMessageDescriptor *descriptor, uint8_t number);

/* Appends it after its length, as a channel sends it. */
void fuzz_add_message(bt_buffer *stream, const ProtobufCMessage *message);
