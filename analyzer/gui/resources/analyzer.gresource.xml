<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/backtrail/Analyzer">
    <file alias="gtk/menus.ui">menus.ui</file>
    <file>window.css</file>
    <file>views.css</file>
  </gresource>
</gresources>
