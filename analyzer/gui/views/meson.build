views_sources = files(
  'capture_view.c', 'cell.c', 'compare_view.c', 'controls.c', 'flame_graph.c', 'hitches_panel.c',
  'hover_card.c', 'keys.c', 'open_capture.c', 'page.c', 'palette.c', 'pen.c', 'positions.c',
  'row_order.c', 'scope.c', 'selection_bar.c', 'source_file.c', 'table_view.c',
  'pages/callers.c', 'pages/functions.c', 'pages/source.c', 'pages/summary.c', 'pages/trees.c',
  '../timeline/commands.c', '../timeline/draw.c', '../timeline/draw_lanes.c',
  '../timeline/pointed.c', '../timeline/pointer.c', '../timeline/rows.c', '../timeline/search.c',
  '../timeline/timeline.c', '../timeline/toolbar.c', '../timeline/wording.c',
)
