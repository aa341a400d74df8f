<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-backtrail-capture">
    <comment>Backtrail capture</comment>
    <icon name="org.backtrail.Analyzer"/>
    <magic priority="80">
      <match type="string" offset="0" value="\x89TRAIL\r\n"/>
    </magic>
    <glob pattern="*.trail"/>
  </mime-type>
  <mime-type type="application/x-gmon-profile">
    <comment>gprof profile</comment>
    <magic priority="60">
      <match type="string" offset="0" value="gmon\x01\0\0\0"/>
      <match type="string" offset="0" value="gmon\0\0\0\x01"/>
    </magic>
    <!-- Above the weight of the entry for profiler results that the shared database has. -->
    <glob pattern="gmon.out" weight="70"/>
    <glob pattern="gmon.out.*" weight="70"/>
    <glob pattern="gmon.sum" weight="70"/>
  </mime-type>
  <mime-type type="application/x-perf-data">
    <comment>perf recording</comment>
    <magic priority="60">
      <match type="string" offset="0" value="PERFILE2"/>
    </magic>
    <glob pattern="perf.data"/>
  </mime-type>
</mime-info>
