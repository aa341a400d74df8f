/* Functions for test_plan_names.c to ask for. It is built by GCC with -O2, and never run. */
#define KEPT __attribute__((noipa))

extern volatile int sink;

namespace game {
struct World {
    void update(float);
    void draw(int);
    void draw(const char *);
    int operator*(int);
    virtual ~World();
};
KEPT void World::update(float) { sink = 1; }
KEPT void World::draw(int) { sink = 2; }
KEPT void World::draw(const char *) { sink = 3; }
KEPT int World::operator*(int) { return sink; }
KEPT World::~World() { sink = 4; }
}

extern "C" {
void elsewhere(int);

static inline __attribute__((always_inline)) void inlined_away(int value) { sink = value; }

static void partly_inlined(int value) { sink = value + 1; }

static __attribute__((noinline)) void cloned(int value, int unused)
{
    (void)unused;
    elsewhere(value);
    sink = value;
}

KEPT void original(void) { sink = 5; }
void second_name(void) __attribute__((alias("original")));

static void (*choose(void))(void) { return original; }
void chosen_late(void) __attribute__((ifunc("choose")));

/* As GCC splits a function. */
static KEPT void rest_of_split(void) __asm__("split.part.0");
static KEPT void rest_of_split(void) { sink = 6; }
KEPT void split(int value) { if (value) rest_of_split(); }
static KEPT void rest_of_headless(void) __asm__("headless.part.0");
static KEPT void rest_of_headless(void) { sink = 7; }

void *uses_all(int value)
{
    inlined_away(value);
    partly_inlined(value);
    cloned(value, 1);
    cloned(value + 1, 1);
    rest_of_headless();
    return (void *)partly_inlined;
}
}
