# The agent for the 32-bit programs that a 64-bit machine runs, in the folder of their $PLATFORM.
narrow_inputs = [
  agent_flags, agent_link_flags, '-std=gnu17', '-g', '-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64',
  '-fPIC', '-fvisibility=hidden', '-pthread', '-I' + meson.project_source_root(),
  '-ffile-prefix-map=' + meson.project_source_root() + '=.',
  '-Wl,-soname,libbacktrail-agent.so', '@INPUT@', '-ldl']

if host_machine.cpu_family() == 'aarch64'
  narrow_platform = 'v8l'
  narrow_compiler = find_program('arm-linux-gnueabihf-gcc', required: false)
  if not narrow_compiler.found()
    message('32-bit programs will have no frames, zones or timer samples; gcc-arm-linux-gnueabihf adds them')
    subdir_done()
  endif
else
  narrow_platform = 'i686'
  install_symlink('i586', pointing_to: 'i686', install_dir: private_library_folder)
  narrow_compiler = [cc.cmd_array(), '-m32']
  cross_compiler = find_program('i686-linux-gnu-gcc', required: false)
  if not cc.links('#include <errno.h>\nint main(void) { return errno; }', args: '-m32', name: '-m32')
    if cross_compiler.found()
      narrow_compiler = cross_compiler
    else
      # An empty library at least keeps their dynamic linker from complaining.
      message('32-bit programs will have no frames, zones or timer samples; gcc-multilib adds them')
      narrow_inputs = ['-nostdlib', '-Wl,-z,noexecstack', '-xc', '/dev/null']
    endif
  endif
endif

# It depends on the native agent, and so on every header.
custom_target('agent-' + narrow_platform, input: agent_sources, output: 'libbacktrail-agent.so',
  command: [narrow_compiler, '-shared', '-o', '@OUTPUT@', narrow_inputs],
  depends: agent_library, install: true, install_dir: private_library_folder / narrow_platform)
