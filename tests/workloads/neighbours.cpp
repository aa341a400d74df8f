/* Two methods of one name, inlined one after the other. Clang begins the second with instructions
 * that have no line of their own. */
#define INLINED __attribute__((always_inline)) inline
#define LOOP(factor)                                                                               \
    unsigned long value = 1;                                                                       \
    for (unsigned long i = 0; i < 50000000; i++) {                                                 \
        value = value * (factor) + i;                                                              \
        __asm__ volatile("" : "+r"(value));                                                        \
    }                                                                                              \
    sink = value;

static volatile unsigned long sink;

struct Left {
    static INLINED void step()
    {
        LOOP(3)
    }
};

struct Right {
    static INLINED void step()
    {
        LOOP(5)
    }
};

int main()
{
    Left::step();
    Right::step();
}
