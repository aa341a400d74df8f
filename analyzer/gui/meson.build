gtk = dependency('gtk4', version: '>= 4.8', include_type: 'system', required: get_option('gui'))
if not gtk.found()
  subdir_done()
endif

gui_sources = files(
  'actions.c', 'main.c', 'main_window.c', 'workspace.c',
  'compare/compare_view.c', 'compare/frame_chart.c', 'compare/frames_panel.c', 'compare/side.c',
  'compare/starting.c',
  'dialogs/compare_dialog.c', 'dialogs/names_dialog.c', 'dialogs/shortcuts_dialog.c',
  'dialogs/source_dialog.c',
  'export/details_panel.c', 'export/export_dialog.c', 'export/export_order.c',
  'export/options_panel.c',
  'hitches/choosing.c', 'hitches/details.c', 'hitches/finding.c', 'hitches/menu.c',
  'hitches/panel.c', 'hitches/rows.c',
  'listing/capture_columns.c', 'listing/capture_item.c', 'listing/capture_list.c',
  'listing/capture_selection.c', 'listing/capture_table.c', 'listing/local_captures.c',
  'listing/process_table.c', 'listing/tables.c',
  'live/chart.c', 'live/drawing.c', 'live/feed.c', 'live/figures.c', 'live/live_view.c',
  'live/moments.c', 'live/time_axis.c',
  'opening/opening.c', 'opening/questions.c', 'opening/reading.c',
  'pages/callers.c', 'pages/functions.c', 'pages/instructions.c', 'pages/page.c',
  'pages/source.c', 'pages/source_places.c', 'pages/summary.c', 'pages/trees.c',
  'scope/function_menu.c', 'scope/open_capture.c', 'scope/scope.c',
  'support/chooser.c', 'support/dialog.c', 'support/forms.c', 'support/job.c', 'support/precedence.c', 'support/labels.c',
  'support/notice.c', 'support/output_field.c', 'support/preferences.c', 'support/theme.c',
  'targets/capturing.c', 'targets/launch_dialog.c', 'targets/open_dialog.c',
  'targets/recordings_panel.c', 'targets/request.c', 'targets/target.c', 'targets/target_bar.c',
  'targets/attach_dialog.c', 'targets/launch_controls.c', 'targets/note_dialog.c',
  'targets/following.c', 'targets/transfers.c',
  'timeline/arrows.c', 'timeline/flows.c', 'timeline/lanes/details.c',
  'timeline/commands.c', 'timeline/draw.c', 'timeline/geometry.c', 'timeline/navigation.c',
  'timeline/pointed.c', 'timeline/pointer.c', 'timeline/rows.c', 'timeline/search.c',
  'timeline/menu.c', 'timeline/timeline.c', 'timeline/toolbar.c',
  'timeline/overview.c', 'timeline/reveal.c', 'timeline/trunks.c',
  'timeline/lanes/blame.c', 'timeline/lanes/folds.c',
  'timeline/lanes/boxes.c', 'timeline/lanes/counter.c', 'timeline/lanes/cpu.c',
  'timeline/lanes/frames.c', 'timeline/lanes/lane.c', 'timeline/lanes/marks.c',
  'timeline/lanes/thread.c', 'timeline/lanes/group.c', 'timeline/lanes/rivals.c',
  'timeline/arranging.c', 'timeline/header.c', 'timeline/track_controls.c',
  'views/capture_view.c', 'views/keys.c',
  'views/folding_choice.c', 'views/selection_bar.c',
  'widgets/cell.c', 'widgets/controls.c', 'widgets/flame_graph.c', 'widgets/hover_card.c',
  'widgets/palette.c', 'widgets/pen.c', 'widgets/positions.c', 'widgets/row_order.c',
  'widgets/flame_layout.c', 'widgets/table_input.c', 'widgets/table_selection.c',
  'widgets/table_sorting.c', 'widgets/table_view.c')

# Linked whole, so that a name that the window shares with a library is an error.
gui_dependencies = [gtk]
foreach library : [annotate_model, base, capture, client, code, excerpts, formats, link, model,
                   symbolize, symbols, timeline_model, unwind]
  gui_dependencies += library.as_link_whole()
endforeach

gui_sources += import('gnome').compile_resources('resources', 'resources/analyzer.gresource.xml',
  source_dir: ['resources', '../../packaging/desktop'], c_name: 'bt')

# Held to the API of Debian 12, so that what later versions deprecate compiles without warnings.
pinned_api = [
  '-DGDK_VERSION_MIN_REQUIRED=GDK_VERSION_4_8',
  '-DGDK_VERSION_MAX_ALLOWED=GDK_VERSION_4_8',
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74']

executable('backtrail-analyzer', gui_sources,
  c_args: pinned_api, dependencies: gui_dependencies, install: true)

if get_option('tests')
  shared_module('inspector', meson.project_source_root() / 'tests/e2e/harness/inspector.c',
    c_args: pinned_api, dependencies: [base, gtk, dependency('x11', include_type: 'system')])
endif
