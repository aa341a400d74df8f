// Computes while Go's own profiler runs, whose signal comes at the same ticks as the timer's.
package main

import "C"

import (
	"io"
	"runtime/pprof"
)

var sink uint64

func main() {
	if err := pprof.StartCPUProfile(io.Discard); err != nil {
		panic(err)
	}
	for i := uint64(0); i < 300000000; i++ {
		sink = sink*1000000007 + i
	}
}
