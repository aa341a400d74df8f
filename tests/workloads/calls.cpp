// For -finstrument-functions: calls of known number and nesting, some of which never return.
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <pthread.h>

#define KEPT __attribute__((noinline))

static volatile int sink;
static std::jmp_buf landing;

static inline int tiny(int value)
{
    return value + 1;
}

// Left to the compiler, which inlines it into itself.
static int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

KEPT static void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    sink = depth;
}

KEPT static void thrower()
{
    throw 1;
}

KEPT static void above_thrower()
{
    thrower();
    sink = 1;
}

// Its frame reaches below those that were left, so the stack pointer alone does not show them gone.
KEPT static void large_frame()
{
    volatile char bytes[8000];
    bytes[0] = 1;
    sink = bytes[0] != 0;
}

KEPT static void catcher()
{
    try {
        above_thrower();
    } catch (int) {
        large_frame();
    }
}

KEPT static void jumper(int depth)
{
    if (depth == 1)
        std::longjmp(landing, 1);
    jumper(depth - 1);
    sink = depth;
}

KEPT static void after_jump()
{
    sink = 2;
}

KEPT static void jump_target(int round)
{
    if (!setjmp(landing))
        jumper(3);
    if (round % 2)
        large_frame();
    else
        after_jump();
}

static int compare(const void *left, const void *right)
{
    return *static_cast<const int *>(left) - *static_cast<const int *>(right);
}

KEPT static void sorter()
{
    int pair[] = {2, 1};
    std::qsort(pair, 2, sizeof *pair, compare);
}

KEPT static void many_arguments(int a, int b, int c, int d, int e, int f, int g, int h)
{
    sink = tiny(a + b + c + d + e + f + g + h);
}

static void on_signal(int)
{
    sink = 3;
}

KEPT static void signaller()
{
    std::raise(SIGUSR1);
    after_jump();
}

static void *worker(void *)
{
    sink = fibonacci(10);
    return nullptr;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        descend(std::atoi(argv[1]));
        after_jump();
        return 0;
    }
    std::signal(SIGUSR1, on_signal);
    pthread_t thread;
    pthread_create(&thread, nullptr, worker, nullptr);
    sink = fibonacci(24 + argc);
    descend(300 * argc);
    for (int round = 0; round < 100; round++) {
        catcher();
        jump_target(round);
        sorter();
        many_arguments(sink, sink, sink, sink, sink, sink, sink, sink);
        sink = tiny(round);
        signaller();
    }
    pthread_join(thread, nullptr);
}
