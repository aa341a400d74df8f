// Calls oneTBB and oneDNN, each of which has an ITT client of its own version. It has no marks.
#include <oneapi/dnnl/dnnl.hpp>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_reduce.h>

#include <cstdio>
#include <vector>

int main() // NOLINT(bugprone-exception-escape)
{
    std::vector<float> values(1 << 16);
    const int count = int(values.size());
    tbb::parallel_for(0, count, [&](int i) { values[i] = float(i % 7 - 3); });

    dnnl::engine engine(dnnl::engine::kind::cpu, 0);
    dnnl::stream stream(engine);
    dnnl::memory::desc shape({count}, dnnl::memory::data_type::f32, dnnl::memory::format_tag::a);
    dnnl::memory memory(shape, engine, values.data());
    auto kind = dnnl::prop_kind::forward_inference;
    auto algorithm = dnnl::algorithm::eltwise_relu;
#if DNNL_VERSION_MAJOR >= 3
    dnnl::eltwise_forward::primitive_desc plan(engine, kind, algorithm, shape, shape, 0.F, 0.F);
#else
    dnnl::eltwise_forward::primitive_desc plan({kind, algorithm, shape}, engine);
#endif
    dnnl::eltwise_forward relu(plan);
    for (int i = 0; i < 5; i++)
        relu.execute(stream, {{DNNL_ARG_SRC, memory}, {DNNL_ARG_DST, memory}});
    stream.wait();

    double sum = tbb::parallel_reduce(
        tbb::blocked_range<int>(0, count), 0.0,
        [&](tbb::blocked_range<int> range, double part) {
            for (int i = range.begin(); i < range.end(); i++)
                part += values[i];
            return part;
        },
        std::plus<double>());
    std::printf("%.0f\n", sum);
}
