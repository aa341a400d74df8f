/* Says that it is up, and waits for its input. */
#include <stdio.h>

int main(void)
{
    puts("up");
    fflush(stdout);
    return getchar() == EOF;
}
