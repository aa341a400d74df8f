/* Counts the primes below a limit on four threads, and ends with status 7.
 * usage: primes LIMIT */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    PARTS = 4
};

struct part {
    pthread_t thread;
    unsigned first, end, count;
};

static bool is_prime(unsigned number)
{
    for (unsigned divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0)
            return false;
    }
    return number >= 2;
}

static void *count_primes(void *argument)
{
    struct part *part = argument;
    for (unsigned number = part->first; number < part->end; number++)
        part->count += is_prime(number);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    unsigned share = (unsigned)strtoul(argv[1], NULL, 10) / PARTS;
    struct part parts[PARTS];
    for (unsigned i = 0; i < PARTS; i++) {
        parts[i] = (struct part){.first = i * share, .end = (i + 1) * share};
        if (pthread_create(&parts[i].thread, NULL, count_primes, &parts[i]) != 0)
            abort();
    }
    unsigned count = 0;
    for (unsigned i = 0; i < PARTS; i++) {
        pthread_join(parts[i].thread, NULL);
        count += parts[i].count;
    }
    printf("%u primes\n", count);
    return 7;
}
