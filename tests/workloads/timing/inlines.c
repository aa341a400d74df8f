/* Has an inlined copy of a function that libc defines too. */
#include <stdlib.h>

int main(int argc, char **argv)
{
    return atoi(argv[argc - 1]); /* NOLINT(cert-err34-c) */
}
