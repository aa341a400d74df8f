gui_sources += files()
