gtk = dependency('gtk4', version: '>= 4.8', include_type: 'system', required: get_option('gui'))
if not gtk.found()
  subdir_done()
endif

gui_sources = files(
  'main.c', 'main_window.c',
  'support/job.c', 'support/labels.c', 'support/preferences.c', 'support/theme.c')
gui_dependencies = [base, capture, gtk]

subdir('views')

gui_sources += import('gnome').compile_resources('resources', 'resources/analyzer.gresource.xml',
  source_dir: ['resources', 'views'], c_name: 'bt')

# Held to the API of Debian 12, so that what later versions deprecate compiles without warnings.
executable('backtrail-analyzer', gui_sources, views_sources,
  c_args: [
    '-DGDK_VERSION_MIN_REQUIRED=GDK_VERSION_4_8',
    '-DGDK_VERSION_MAX_ALLOWED=GDK_VERSION_4_8',
    '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
    '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74'],
  dependencies: gui_dependencies, install: true)
