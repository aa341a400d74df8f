/* Keeps Redis busy from 50 connections, each with one SET or GET in flight. Takes turns.
 * usage: requests PORT */
#include "tests/bench/in_turns.h"
#include "tests/workloads/scenario.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CONNECTIONS = 50,
    REQUESTS_EACH = 20,
    KEYS = 10000,
};

static int connect_to(uint16_t port)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    int connection = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(connect(connection, (struct sockaddr *)&address, sizeof address) == 0);
    return connection;
}

static void ask(int connection)
{
    static unsigned count;
    count++;
    char text[128];
    int size = snprintf(text, sizeof text,
                        count % 4 ? "*2\r\n$3\r\nGET\r\n$8\r\nkey:%04u\r\n"
                                  : "*3\r\n$3\r\nSET\r\n$8\r\nkey:%04u\r\n$5\r\nvalue\r\n",
                        count / 4 * 7919 % KEYS);
    REQUIRE(write(connection, text, (size_t)size) == size);
}

static void take_reply(int connection)
{
    char reply[64];
    REQUIRE(read(connection, reply, sizeof reply) > 0 && reply[0] != '-');
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    int connections[CONNECTIONS];
    for (int i = 0; i < CONNECTIONS; i++)
        connections[i] = connect_to((uint16_t)strtol(argv[1], NULL, 10));
    for (;;) {
        await_turn();
        for (int request = 0; request <= REQUESTS_EACH; request++) {
            for (int i = 0; i < CONNECTIONS; i++) {
                if (request > 0)
                    take_reply(connections[i]);
                if (request < REQUESTS_EACH)
                    ask(connections[i]);
            }
        }
    }
}
