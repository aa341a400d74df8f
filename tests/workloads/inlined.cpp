/* Two functions that are both inlined and called, so that they have code in several places. */
#include "tests/workloads/spin.h"

namespace geometry
{
template <typename Number> struct Mesh {
    __attribute__((always_inline)) static void refine(int microseconds)
    {
        SPIN_MICROSECONDS(microseconds); // in refine
    }
};
} // namespace geometry

namespace
{
__attribute__((always_inline)) inline void smooth(int microseconds)
{
    geometry::Mesh<float>::refine(microseconds); // in smooth
}
} // namespace

static void (*volatile const refine_by_call)(int) = geometry::Mesh<float>::refine;
static void (*volatile const smooth_by_call)(int) = smooth;

int main()
{
    smooth(60000); // in main
    refine_by_call(60000);
    smooth_by_call(60000);
    return 0;
}
