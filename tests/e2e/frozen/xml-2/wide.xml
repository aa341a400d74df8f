<?xml version="1.0" encoding="UTF-8"?>
<!-- Open this with backtrail-analyzer. Times are in nanoseconds; backtrail.xsd explains the rest. -->
<backtrail version="2" writer="backtrail 0.1.0">
 <capture>
  <info
    program="game"
    pid="40"
    created="1767225600000000000"
    start="1000000"
    end="11000000"
    trigger="hotkey"
    sampler="perf"
    worst_frame="10000000"
    writer="backtrail 0.1.0">
   <argument text="game"/>
   <warning text="the names of /opt/driver.so are missing" code="missing-names" subject="driver.so"/>
  </info>
  <binaries>
   <binary id="1" path="/opt/game" build_id="0a1b" flags="executable"/>
  </binaries>
  <functions>
   <function id="1" name="main" binary="1" file="game.c" line="9"/>
   <function id="2" name="load"/>
   <function id="3" name="shadow pass"/>
  </functions>
  <locations>
   <location id="1" function="1" offset="0x11a0" file="game.c" line="12"/>
   <location id="2" function="2"/>
   <location id="3" function="3"/>
  </locations>
  <stacks>
   <stack id="1" location="1"/>
   <stack id="2" location="2"/>
   <stack id="3" location="3"/>
  </stacks>
  <threads>
   <thread id="1" pid="40" tid="40" name="game" process="game"/>
   <thread id="2" pid="40" name="graphics queue" process="game" kind="gpu-queue"/>
   <thread id="3" pid="40" name="streaming" process="game" kind="task"/>
   <thread id="4" pid="50" tid="50" name="make" process="make" flags="foreign"/>
  </threads>
  <metrics>
   <metric id="1" name="task-clock" unit="ns" period="2000000" role="cpu"/>
   <metric id="2" name="wait" unit="ns" role="wait"/>
   <metric id="3" name="zones" unit="ns" role="zones"/>
   <metric id="4" name="gpu" unit="ns"/>
  </metrics>
  <arguments>
   <argument id="1" name="asset" type="text" text="e1m1.map"/>
   <argument id="2" previous="1" name="bytes" type="integer" integer="-9007199254740993"/>
   <argument id="3" name="scale" type="real" text="0.1"/>
  </arguments>
  <tracks>
   <track id="1" kind="samples" thread="1" metric="1">
    <sample time="2000000" samples="1" weight="2000000" stack="1" arguments="3"/>
   </track>
   <track id="2" kind="states" thread="1" metric="2">
    <span time="1000000" duration="4000000" state="running" cpu="1"/>
    <span time="5000000" duration="6000000" state="blocked" stack="1" peer="2"/>
   </track>
   <track id="3" kind="zones" thread="1" metric="3">
    <zone time="1000000" duration="3000000" stack="2" arguments="2" flow="0xfedcba9876543211"/>
   </track>
   <track id="4" kind="frames" thread="1">
    <frame time="1000000" duration="10000000" presenting="500"/>
   </track>
   <track id="5" kind="counter" thread="4" name="CPU load" unit="%" role="rival-load">
    <reading time="1000000" value="12.5"/>
   </track>
   <track id="6" kind="marks" thread="1">
    <mark time="3000000" kind="text" text="queued" flow="0x1"/>
   </track>
   <track id="7" kind="spans" thread="2" metric="4">
    <work time="4000000" duration="5000000" stack="3" peer="1" flow="0xfedcba9876543211"/>
    <work time="6000000" duration="5000000" flags="unfinished" stack="3" peer="1"/>
   </track>
   <track id="8" kind="spans" thread="3">
    <work time="3500000" duration="1000000" stack="2" arguments="1" flow="0x1"/>
   </track>
  </tracks>
  <code>
   <run id="1" binary="1" offset="0x11a0" bytes="31c0c3"/>
  </code>
 </capture>
</backtrail>
