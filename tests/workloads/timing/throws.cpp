// Exceptions through timed functions: nested, rethrown, through a tail call, and within
// destructors.
#include "tests/workloads/spin.h"

#include <cstdio>
#include <pthread.h>
#include <stdexcept>
#include <unistd.h>

static volatile int work;
static int destroyed, caught;

namespace timed
{

SEPARATE void thrower(int number)
{
    if (number >= 0)
        throw std::runtime_error("planted");
    work = work + 1;
}

SEPARATE void tail_caller(int number)
{
    work = work + 1;
    thrower(number);
}

struct Guard {
    SEPARATE ~Guard()
    {
        try {
            tail_caller(1);
        } catch (const std::exception &) {
            destroyed++;
        }
    }
};

SEPARATE void rethrower(int number)
{
    Guard guard;
    try {
        tail_caller(number);
    } catch (...) {
        caught++;
        throw;
    }
}

SEPARATE void *exiter(void *)
{
    Guard guard;
    pthread_exit(nullptr);
}

} // namespace timed

int main()
{
    for (int i = 0; i < 50; i++) {
        try {
            timed::rethrower(i);
        } catch (const std::runtime_error &) {
            caught++;
        }
    }
    usleep(300000); // which is no part of the last call
#ifndef WITHOUT_EXIT
    pthread_t thread;
    pthread_create(&thread, nullptr, timed::exiter, nullptr);
    pthread_join(thread, nullptr);
#endif
    std::printf("%d destroyed, %d caught\n", destroyed, caught);
}
