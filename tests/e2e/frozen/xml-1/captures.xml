<?xml version="1.0" encoding="UTF-8"?>
<backtrail version="1" writer="backtrail 0.1.0">
 <capture>
  <info program="game" pid="40" created="1767225600000000000" start="1000000" end="11000000"
    trigger="hotkey" sampler="perf" lost_samples="3" worst_frame="10000000" writer="backtrail 0.1.0">
   <argument text="game"/>
  </info>
  <binaries>
   <binary id="1" path="/opt/game" build_id="0a1b" flags="executable"/>
  </binaries>
  <functions>
   <function id="1" name="main" binary="1" file="game.c" line="9"/>
   <function id="2" name="draw&lt;\x09&gt;" binary="1" file="game.c" line="2"/>
  </functions>
  <locations>
   <location id="1" function="1" offset="0x11a0" file="game.c" line="12"/>
   <location id="2" function="2" offset="0x11a0" file="game.c" line="4" flags="inlined"/>
  </locations>
  <stacks>
   <stack id="1" location="1"/>
   <stack id="2" parent="1" location="2"/>
  </stacks>
  <threads>
   <thread id="1" pid="40" tid="40" name="game" process="game"/>
  </threads>
  <metrics>
   <metric id="1" name="cpu" unit="ns" period="2000000"/>
   <metric id="2" name="wait" unit="ns"/>
   <metric id="3" name="zones" unit="ns"/>
  </metrics>
  <tracks>
   <track id="1" kind="samples" thread="1" metric="1">
    <sample time="2000000" samples="1" weight="2000000" stack="2"/>
    <sample time="4000000" samples="1" weight="2000000" stack="1"/>
   </track>
   <track id="2" kind="states" thread="1" metric="2">
    <span time="1000000" duration="4000000" state="running" cpu="1"/>
    <span time="5000000" duration="6000000" state="blocked unfinished" stack="1"/>
   </track>
   <track id="3" kind="zones" thread="1" metric="3">
    <zone time="1000000" duration="3000000" flags="began-earlier" stack="1"/>
   </track>
   <track id="4" kind="frames" thread="1">
    <frame time="1000000" duration="10000000" presenting="500"/>
   </track>
   <track id="5" kind="counter" thread="1" name="CPU" unit="%">
    <reading time="1000000" value="12.5"/>
   </track>
   <track id="6" kind="marks">
    <mark time="3000000" duration="1000" kind="lost-samples" value="3"/>
    <mark time="11000000" kind="trigger" text="hotkey"/>
   </track>
  </tracks>
 </capture>
 <capture>
  <info program="encoder" untimed="1" writer="backtrail 0.1.0" source_format="gmon">
   <warning text="the file does not give its sampling rate, so times assume 100 Hz"/>
  </info>
  <functions>
   <function id="1" name="encode"/>
  </functions>
  <locations>
   <location id="1" function="1" offset="0x1200"/>
  </locations>
  <metrics>
   <metric id="1" name="cpu" unit="ns" period="10000000"/>
  </metrics>
  <arcs>
   <arc id="1" kind="call" callee="1" count="24"/>
  </arcs>
 </capture>
</backtrail>
