/* The fdinfo of a DRM device, in the form that each driver gives it. */
#pragma once

#define ANY_FILE "pos:\t0\nflags:\t02100002\nmnt_id:\t26\nino:\t685\n"

/* Newer kernels tell its memory under both names. */
#define AMDGPU(gfx)                                                                                \
    ANY_FILE "drm-driver:\tamdgpu\ndrm-client-id:\t217\ndrm-pdev:\t0000:08:00.0\npasid:\t32784\n"  \
             "drm-total-gtt:\t9 MiB\ndrm-resident-gtt:\t8 MiB\ndrm-total-vram:\t4 MiB\n"           \
             "drm-resident-vram:\t2048 KiB\ndrm-memory-vram:\t2048 KiB\n"                          \
             "drm-memory-gtt: \t8192 KiB\ndrm-memory-cpu: \t0 KiB\n"                               \
             "amd-memory-visible-vram:\t2048 KiB\namd-evicted-vram:\t0 KiB\n"                      \
             "drm-engine-gfx:\t" gfx " ns\n"

#define I915(id, render, video)                                                                    \
    ANY_FILE "drm-driver:\ti915\ndrm-client-id:\t" id "\ndrm-pdev:\t0000:00:02.0\n"                \
             "drm-total-system0:\t8 MiB\ndrm-shared-system0:\t0\ndrm-active-system0:\t0\n"         \
             "drm-resident-system0:\t6 MiB\ndrm-purgeable-system0:\t1688 KiB\n"                    \
             "drm-engine-render:\t" render " ns\ndrm-engine-copy:\t0 ns\n"                         \
             "drm-engine-video:\t" video " ns\ndrm-engine-capacity-video:\t2\n"                    \
             "drm-engine-video-enhance:\t0 ns\n"

#define XE(cycles, total)                                                                          \
    ANY_FILE "drm-driver:\txe\ndrm-client-id:\t3\ndrm-pdev:\t0000:03:00.0\n"                       \
             "drm-total-system:\t0\ndrm-resident-system:\t0\ndrm-total-gtt:\t1 MiB\n"              \
             "drm-resident-gtt:\t1024 KiB\ndrm-total-vram0:\t23992 KiB\n"                          \
             "drm-shared-vram0:\t16 MiB\ndrm-resident-vram0:\t20 MiB\n"                            \
             "drm-cycles-rcs:\t" cycles "\ndrm-total-cycles-rcs:\t" total "\n"                     \
             "drm-cycles-ccs:\t" cycles "\ndrm-total-cycles-ccs:\t" total "\n"                     \
             "drm-engine-capacity-ccs:\t4\n"

#define MSM(time)                                                                                  \
    ANY_FILE "drm-driver:\tmsm\ndrm-client-id:\t3\ndrm-engine-gpu:\t" time " ns\n"                 \
             "drm-cycles-gpu:\t2421009173\ndrm-maxfreq-gpu:\t710000000 Hz\n"                       \
             "drm-total-memory:\t40 MiB\ndrm-resident-memory:\t32 MiB\n"

#define PANFROST(time)                                                                             \
    ANY_FILE "drm-driver:\tpanfrost\ndrm-client-id:\t14\ndrm-engine-fragment:\t" time " ns\n"      \
             "drm-cycles-fragment:\t0\ndrm-maxfreq-fragment:\t799999987 Hz\n"                      \
             "drm-curfreq-fragment:\t124999998 Hz\ndrm-engine-vertex-tiler:\t0 ns\n"               \
             "drm-cycles-vertex-tiler:\t0\ndrm-maxfreq-vertex-tiler:\t799999987 Hz\n"              \
             "drm-total-memory:\t290 MiB\ndrm-resident-memory:\t36864 KiB\n"
