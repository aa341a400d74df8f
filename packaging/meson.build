datadir = get_option('datadir')

install_man('man/backtrail-monitor.1', 'man/backtrail-settings.5')
# An x86-64 machine can start an i386 program, but lacks its libraries.
if not meson.is_cross_build() or meson.get_external_property('has_emulator', false)
  custom_target('backtrail.1', output: 'backtrail.1', command: [backtrail, 'manual'], capture: true,
    install: true, install_dir: get_option('mandir') / 'man1')
endif

install_data('shell/backtrail.bash', rename: 'backtrail',
  install_dir: datadir / 'bash-completion/completions')
install_data('shell/_backtrail', install_dir: datadir / 'zsh/site-functions')

configure_file(input: 'backtrail-monitor.service.in', output: 'backtrail-monitor.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/user')
configure_file(input: 'backtrail-monitor@.service.in', output: 'backtrail-monitor@.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system')

# Not for menus: the desktop's portal gives a hotkey only to a program that has such a file.
install_data('desktop/org.backtrail.Monitor.desktop', install_dir: datadir / 'applications')

if gtk.found()
  application = 'org.backtrail.Analyzer'
  install_man('man/backtrail-analyzer.1')
  install_data('desktop' / application + '.desktop', install_dir: datadir / 'applications')
  install_data('desktop' / application + '.metainfo.xml', install_dir: datadir / 'metainfo')
  install_data('desktop' / application + '.mime.xml', rename: application + '.xml',
    install_dir: datadir / 'mime/packages')
  install_data('desktop' / application + '.svg',
    install_dir: datadir / 'icons/hicolor/scalable/apps')
  meson.add_install_script('refresh-desktop', datadir)
endif
