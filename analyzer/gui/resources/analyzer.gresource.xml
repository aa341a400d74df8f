<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/backtrail/Analyzer">
    <file alias="gtk/menus.ui">menus.ui</file>
    <file>window.css</file>
    <file>views.css</file>
    <file>uncomposited.css</file>
    <file alias="icons/scalable/apps/org.backtrail.Analyzer.svg">org.backtrail.Analyzer.svg</file>
  </gresource>
</gresources>
