/* A format that Backtrail imports: IMPORTER is its reader, and FORMAT names its seeds and its
 * exporter, if it has one. */
#include "analyzer/formats/export.h"
#include "analyzer/formats/importer.h"
#include "tests/fuzz/captures.h"

/* What the importers read and no exporter writes. */
static const struct {
    const char *format;
    const char *text;
} foreign_seeds[] = {
    /* Arguments, and both kinds of flow. */
    {"chrome",
     "[{\"ph\":\"B\",\"name\":\"a\",\"tid\":1,\"ts\":1,\"bind_id\":\"0x1\",\"flow_out\":true,"
     "\"args\":{\"n\":1,\"data\":{\"list\":[\"x\",0.5,null]}}},"
     "{\"ph\":\"s\",\"id\":1,\"tid\":1,\"ts\":2},{\"ph\":\"E\",\"tid\":1,\"ts\":3,\"args\":{\"n\":"
     "2}},"
     "{\"ph\":\"t\",\"id\":1,\"tid\":3,\"ts\":3},{\"ph\":\"f\",\"id\":1,\"tid\":2,\"ts\":4},"
     "{\"ph\":\"X\",\"name\":\"b\",\"tid\":2,\"ts\":5,\"dur\":2,\"cut\":2,\"bind_id\":\"0x1\","
     "\"flow_in\":true}]"},
    /* A .cpuprofile. */
    {"chrome",
     "{\"nodes\":[{\"id\":1,\"callFrame\":{\"functionName\":\"(root)\"},\"children\":[2,3]},"
     "{\"id\":2,\"callFrame\":{\"functionName\":\"main\",\"url\":\"file:///a.js\","
     "\"lineNumber\":3},\"hitCount\":2},{\"id\":3,\"callFrame\":{\"functionName\":\"\"}}],"
     "\"startTime\":5000,\"endTime\":9000,\"samples\":[2,3,2],\"timeDeltas\":[900,1100,-2]}"},
    /* The same profile as V8 puts it into a trace. */
    {"chrome",
     "[{\"ph\":\"P\",\"name\":\"Profile\",\"id\":\"0x1\",\"pid\":1,\"tid\":2,\"ts\":5000,"
     "\"args\":{\"data\":{\"startTime\":5000}}},"
     "{\"ph\":\"P\",\"name\":\"ProfileChunk\",\"id\":\"0x1\",\"pid\":1,\"tid\":3,\"ts\":9000,"
     "\"args\":{\"data\":{\"cpuProfile\":{\"nodes\":[{\"id\":1,\"callFrame\":{}},"
     "{\"id\":2,\"parent\":1,\"callFrame\":{\"functionName\":\"main\"}}],\"samples\":[2,1]},"
     "\"timeDeltas\":[900,1100]}}}]"},
    /* Shared tables, steps for times, and code that has only an address. */
    {"firefox",
     "{\"meta\":{\"preprocessedProfileVersion\":70,\"interval\":1,"
     "\"sampleUnits\":{\"threadCPUDelta\":\"ns\"}},\"libs\":[{\"path\":\"a.so\",\"codeId\":\"ab\"}]"
     ","
     "\"shared\":{\"stringArray\":[\"main\",\"0x10\"],\"sources\":{\"filename\":[0]},"
     "\"funcTable\":{\"name\":[0,1],\"source\":[0,null]},"
     "\"frameTable\":{\"func\":[0,1],\"address\":[-1,16],\"lib\":[-1,0],\"inlineDepth\":[0,1]},"
     "\"stackTable\":{\"frame\":[0,1],\"prefixOffset\":[0,1]}},"
     "\"threads\":[{\"samples\":{\"stack\":[1,null],\"timeDeltas\":[1,2],\"threadCPUDelta\":[5,0]},"
     "\"markers\":{\"name\":[0,0],\"phase\":[2,3],\"startTime\":[1,null],\"endTime\":[null,2]}}]}"},
    {"speedscope",
     "{\"shared\":{\"frames\":[{\"name\":\"a\",\"file\":\"a.py\",\"line\":3},{\"name\":\"b\"}]},"
     "\"activeProfileIndex\":1,\"profiles\":[{\"type\":\"sampled\",\"unit\":\"seconds\","
     "\"startValue\":0,\"samples\":[[0,1],[0],[]],\"weights\":[1,0.5,2]},"
     "{\"type\":\"evented\",\"unit\":\"milliseconds\",\"endValue\":9,\"events\":["
     "{\"type\":\"O\",\"frame\":0,\"at\":1},{\"type\":\"O\",\"frame\":1,\"at\":2},"
     "{\"type\":\"C\",\"frame\":1,\"at\":4}]},{\"type\":\"evented\",\"unit\":\"none\",\"events\":["
     "{\"type\":\"O\",\"frame\":0,\"at\":1},{\"type\":\"C\",\"frame\":0,\"at\":4}]}]}"},
    {"perf_script",
     "# ========\n# captured on : now\n# hostname : box\n# event : name = cpu-clock, , "
     "{ sample_period, sample_freq } = 999, freq = 1\n"
     "my game 12/13 [001] K 2020-01-01 10:00:00.5 5.000001:    1001001 cpu-clock: \n"
     "\t            162a leaf+0xaa\n  a.h:7 (inlined)\n"
     "\t            162a _Z4drawv+0xaa (/bin/game (deleted))\n  game[162a]\n"
     "\tffffffff81000000 [unknown] ([kernel.kallsyms])\n ilen: 2 insn: 89 c2\n"
     "my game 12/13 [001] 5.1: PERF_RECORD_SWITCH OUT preempt\n"
     "my game 12/13 [001] 5.2: PERF_RECORD_SWITCH IN\nmy game 12/13 5.3: PERF_RECORD_LOST lost 4\n"
     "my game 12/13 [001] 5.4: PERF_RECORD_EXIT(12:13):(1:1)\n"},
    {"perf_script",
     "            game    12          7 cpu_core/cycles/P:      55cc9267277c add+0x1c (/game)\r\n"},
    {"perf_script", "\n\t            11f6 main\n\n\n\t            11f7 main\n"},
};

static void prepare(fuzz_seeds *seeds)
{
    if (bt_find_exporter(FORMAT))
        fuzz_add_exports(seeds, FORMAT);
    for (size_t i = 0; i < BT_COUNT_OF(foreign_seeds); i++) {
        if (strcmp(foreign_seeds[i].format, FORMAT) != 0)
            continue;
        bt_buffer seed = {0};
        bt_buffer_add_text(&seed, foreign_seeds[i].text);
        bt_array_push(seeds, seed);
    }
}

static bool run(const uint8_t *bytes, size_t size)
{
    /* Else every target would drift to the loosest format. gzip and byte order marks pass. */
    BT_AUTO_BUFFER head = {0};
    bt_buffer_add(&head, bytes, BT_MIN(size, BT_HEAD_SIZE));
    bool is_wrapped = size > 0 && (bytes[0] == 0x1f || bytes[0] >= 0xef);
    return (IMPORTER.recognizes((uint8_t *)bt_buffer_text(&head), head.count) || is_wrapped) &&
           fuzz_open_and_use(bytes, size, NULL);
}

const struct fuzz_target fuzz_target = {prepare, run};
