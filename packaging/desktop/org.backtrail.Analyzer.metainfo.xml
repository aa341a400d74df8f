<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.backtrail.Analyzer</id>
  <metadata_license>MIT</metadata_license>
  <project_license>MIT</project_license>
  <name>Backtrail</name>
  <summary>Find out why that frame was slow</summary>
  <description>
    <p>
      Backtrail is a flight-recorder profiler. It keeps the last seconds of a program's life, saves
      them when you press a key after a stutter, and shows what ran, what waited and why, down to
      the microsecond.
    </p>
    <p>
      It reads captures from this machine and from paired targets on the network, and opens the
      files of perf, gprof, pprof and Chrome's tracer.
    </p>
  </description>
  <launchable type="desktop-id">org.backtrail.Analyzer.desktop</launchable>
  <provides>
    <binary>backtrail-analyzer</binary>
    <mediatype>application/x-backtrail-capture</mediatype>
    <mediatype>application/x-gmon-profile</mediatype>
    <mediatype>application/x-perf-data</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
