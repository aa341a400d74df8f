// Works in inlined calls: first on a goroutine under serve, then under main.
package main

var result uint64

func mix(x uint64) uint64 { return (x*x + x>>7) * (x | 3) }

func twice(x uint64) uint64 { return mix(mix(x)) }

//go:noinline
func churn(rounds int) {
	x := uint64(3)
	for ; rounds > 0; rounds-- {
		x = twice(x) + 1
	}
	result = x
}

//go:noinline
func serve(done chan bool) {
	churn(20000000)
	done <- true
}

func main() {
	done := make(chan bool)
	go serve(done)
	<-done
	churn(10000000)
}
