agent_sources = files(
  'agent.c', 'api.c', 'clock.c', 'deaths.c', 'frames.c', 'imports.c', 'lookup.c', 'marker.c',
  'monitor.c', 'ring.c', 'stalls.c', 'zones.c',
  'gl/hooks.c', 'gl/linked.c', 'gl/stalls.c', 'gl/swap.c',
  'gl/context.c', 'gl/timers.c', 'gl/timing.c', 'gpu/labels.c', 'gpu/reporter.c',
  'scripting.c', 'tasks.c', 'itt/collector.c', 'itt/handles.c', 'itt/tasks.c', 'itt/values.c',
  'hooks/interception.c', 'hooks/library_hooks.c', 'hooks/memory_hooks.c',
  'hooks/process_hooks.c',
  'sampling/go_runtime.c', 'sampling/mappings.c', 'sampling/sample.c', 'sampling/sample_ring.c',
  'sampling/sampler.c', 'sampling/signal_frame.c', 'sampling/signal_stack.c', 'sampling/signals.c',
  'sampling/thread_table.c', 'sampling/threads.c',
  'system/arm_personality.c',
  'system/calls.c', 'system/filter.c', 'system/lines.c', 'system/memory.c', 'system/sandbox.c',
  'timing/aarch64.c',
  'timing/calls.c', 'timing/i386.c', 'timing/objects.c', 'timing/patches.c', 'timing/slots.c',
  'timing/timing.c', 'timing/unusual_calls.c', 'timing/unwinders.c',
  'timing/x86_64.c', 'timing/x86_vectors.c',
  'libraries/exports.c', 'libraries/pictures.c', 'libraries/sdl_hooks.c',
  'libraries/uring_hooks.c', 'libraries/x11_hooks.c',
  'waits/loop_hooks.c', 'waits/loops.c', 'waits/wait_clock.c', 'waits/wait_hooks.c',
  'waits/waits.c')

# For its tests.
agent_filter_sources = files('system/calls.c', 'system/filter.c')
agent_clock_sources = files('clock.c', 'system/calls.c', 'system/lines.c', 'waits/wait_clock.c')

if cc.has_header('vulkan/vk_layer.h')
  agent_sources += files('vulkan/layer.c', 'vulkan/objects.c', 'vulkan/present.c',
    'vulkan/stalls.c',
    'vulkan/bracket.c', 'vulkan/commands.c', 'vulkan/handles.c', 'vulkan/passes.c',
    'vulkan/queries.c', 'vulkan/queue.c', 'vulkan/submit.c', 'vulkan/timing.c')
  install_data('vulkan/layer.json', rename: 'backtrail.json',
    install_dir: private_library_folder / 'vulkan/implicit_layer.d')
else
  warning('the Vulkan headers are missing, so frames of Vulkan programs will not be seen')
endif

# Whatever the build type: dlsym and new threads need their tail calls, loops must not turn into
# calls to libc, a sanitizer's runtime cannot come into a program by way of a preloaded library, and
# a stack canary is read through the thread pointer, which Go and Wine point elsewhere.
# Exceptions and cancellation pass through the hooks, whose names are those for a 32-bit time_t.
agent_flags = ['-O2', '-foptimize-sibling-calls', '-fno-builtin', '-fno-sanitize=all',
  '-fno-stack-protector', '-U_FORTIFY_SOURCE', '-funwind-tables', '-U_TIME_BITS']

agent_flags += ['-include', meson.current_source_dir() / 'old_glibc.h']

# Bound at load, so that no signal handler enters the dynamic linker; never unloaded, since a Vulkan
# loader closes its layers.
agent_link_flags = ['-fno-sanitize=all', '-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions',
  '-Wl,--version-script=' + meson.current_source_dir() / 'versions.map']

# For old_glibc.h. lld has no way to ask for a symbol without its version.
agent_link_flags += ['-fuse-ld=bfd',
  '-Wl,--push-state,--no-as-needed,-l:libdl.so.2,-l:libpthread.so.0,--pop-state']

agent_library = shared_library('backtrail-agent', agent_sources,
  include_directories: root,
  c_args: agent_flags,
  link_args: agent_link_flags,
  link_depends: 'versions.map',
  dependencies: [threads, dependency('dl')],
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lundef=false'],
  install: true, install_dir: private_library_folder)

if host_machine.cpu_family() in ['x86_64', 'aarch64']
  subdir('narrow')
endif

# What the dynamic linker may put for $PLATFORM.
platforms = {'x86_64': ['x86_64', 'haswell', 'xeon_phi'], 'x86': ['i586', 'i686'],
  'aarch64': ['aarch64'], 'arm': ['v7l', 'v8l']}
foreach platform : platforms.get(host_machine.cpu_family(), [])
  install_symlink('libbacktrail-agent.so', pointing_to: '../libbacktrail-agent.so',
    install_dir: private_library_folder / platform)
endforeach

install_headers('backtrail.h')
backtrail_header = declare_dependency(include_directories: '.', dependencies: dependency('dl'))

# Relative to the file's own folder, so that an installation can be moved.
up_from_libdir = []
foreach _ : get_option('libdir').split('/')
  up_from_libdir += '..'
endforeach
configure_file(input: 'backtrail.pc.in', output: 'backtrail.pc',
  configuration: {
    'includedir': '/'.join(up_from_libdir) / '..' / get_option('includedir'),
    'version': meson.project_version(),
  },
  install_dir: get_option('libdir') / 'pkgconfig')
