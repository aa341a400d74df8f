<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/backtrail/Analyzer">
    <file>window.css</file>
    <file>views.css</file>
  </gresource>
</gresources>
