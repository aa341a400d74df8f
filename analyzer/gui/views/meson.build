views_sources = files(
  'capture_view.c',
  'compare_view.c',
  'open_capture.c',
)
