# With debug information whatever the build type, so that the demo's captures have lines.
executable('backtrail-demo', 'demo.c', c_args: ['-g', '-fno-inline'],
  dependencies: [backtrail_header, libm, threads])
