/* Runs itself anew under a filter that kills for making memory writable by mprotect. */
#include "tests/workloads/forbid_protection.h"

#include <unistd.h>

int main(int count, char **arguments)
{
    if (count > 1) {
        puts("done");
        return 0;
    }
    forbid_protection(PROT_WRITE);
    execl(arguments[0], arguments[0], "confined", NULL);
    return 1;
}
