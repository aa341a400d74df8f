# Each part is built when its libraries are there: a board may have libevdev alone.
helper_parts = [
  ['X11', ['x11.c', 'x11_windows.c'],
    ['xcb', 'xcb-res', 'xcb-xinput', 'xcb-xkb', 'xkbcommon', 'xkbcommon-x11']],
  ['BUS', ['notification.c', 'portal.c', 'screen_lock.c'], ['libsystemd']],
  ['EVDEV', ['evdev.c'], ['libevdev']],
]

helper_sources = ['main.c', 'report.c', 'sound.c']
helper_dependencies = [base, chord]
helper_arguments = []
foreach part : helper_parts
  libraries = []
  has_all = true
  foreach name : part[2]
    libraries += dependency(name, required: get_option('desktop'), include_type: 'system')
    has_all = has_all and libraries[-1].found()
  endforeach
  helper_arguments += '-DBT_HAS_@0@=@1@'.format(part[0], has_all.to_int())
  if has_all
    helper_sources += part[1]
    helper_dependencies += libraries
  endif
endforeach

executable('backtrail-desktop', helper_sources,
  c_args: helper_arguments, dependencies: helper_dependencies,
  install: true, install_dir: private_library_folder)
