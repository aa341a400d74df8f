/* Functions whose names alone do not tell them apart. Link it with namesakes_other.cpp. */
#include "tests/workloads/spin.h"

#define CALLED __attribute__((noinline))
#define INLINED __attribute__((always_inline)) inline
#define UNIT 10000

void call_other_helper(int units);

static CALLED void helper(int units)
{
    SPIN_MICROSECONDS(units * UNIT);
}

CALLED void overloaded(int halves)
{
    SPIN_MICROSECONDS(halves * UNIT / 2);
}

CALLED void overloaded(double units)
{
    SPIN_MICROSECONDS((int)(units * UNIT));
}

struct Left {
    static INLINED void step()
    {
        SPIN_MICROSECONDS(6 * UNIT);
    }
};

struct Right {
    static INLINED void step()
    {
        SPIN_MICROSECONDS(2 * UNIT);
    }
};

template <class Work> INLINED void each(Work work)
{
    work();
}

struct Physics {
    static CALLED void update()
    {
        each([]() __attribute__((always_inline)) { SPIN_MICROSECONDS(6 * UNIT); });
    }
};

CALLED void mix()
{
    each([]() __attribute__((always_inline)) { SPIN_MICROSECONDS(2 * UNIT); });
    each([]() __attribute__((always_inline)) { SPIN_MICROSECONDS(4 * UNIT); });
}

int main(int count, char **)
{
    helper(6 * count);
    call_other_helper(count);
    overloaded(12 * count);
    overloaded(2.0 * count);
    Left::step();
    Right::step();
    Physics::update();
    mix();
    return 0;
}
