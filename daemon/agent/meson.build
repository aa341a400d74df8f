agent_sources = files(
  'agent.c', 'api.c', 'clock.c', 'frames.c', 'gl.c', 'hidden_signal.c', 'lookup.c', 'marker.c',
  'monitor.c', 'ring.c', 'sampler.c', 'threads.c', 'zones.c')

if cc.has_header('vulkan/vk_layer.h')
  agent_sources += files('vulkan.c')
  install_data('vulkan_layer.json', rename: 'backtrail.json',
    install_dir: private_library_folder / 'vulkan/implicit_layer.d')
else
  warning('the Vulkan headers are missing, so frames of Vulkan programs will not be seen')
endif

# Whatever the build type: dlsym and new threads need their tail calls, loops must not turn into
# calls to libc, and a sanitizer's runtime cannot come into a program by way of a preloaded library.
agent_flags = ['-O2', '-foptimize-sibling-calls', '-fno-builtin', '-fno-sanitize=all']

# Bound at load, so that no signal handler enters the dynamic linker; never unloaded, since a Vulkan
# loader closes its layers.
agent_link_flags = ['-fno-sanitize=all', '-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions']

agent_library = shared_library('backtrail-agent', agent_sources,
  include_directories: root,
  c_args: agent_flags,
  link_args: agent_link_flags,
  dependencies: [threads, dependency('dl')],
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'b_coverage=false'],
  install: true, install_dir: private_library_folder)

if host_machine.cpu_family() == 'x86_64'
  subdir('i686')
endif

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
