// Counts the primes below a limit, and ends with status 7. Half of the work is on the first thread,
// and half on threads that Go makes. On the way it collects garbage and recovers from a SIGSEGV.
// Build it with is_prime.go or with is_prime_cgo.go.
//
// usage: primes LIMIT
package main

import (
	"os"
	"runtime"
	"strconv"
)

const parts = 4

func init() {
	runtime.LockOSThread()
}

//go:noinline
func countPrimes(first, end uint32) int {
	var found []uint32
	for number := first; number < end; number++ {
		if isPrime(number) {
			found = append(found, number)
		}
	}
	runtime.GC()
	return len(found)
}

//go:noinline
func readOrZero(pointer *int) int {
	defer func() { _ = recover() }()
	return *pointer
}

func main() {
	limit, err := strconv.Atoi(os.Args[1])
	if err != nil {
		panic(err)
	}
	share := uint32(limit / parts)
	counts := make(chan int)
	for part := uint32(0); part < parts/2; part++ {
		go func(first uint32) { counts <- countPrimes(first, first+share) + readOrZero(nil) }(part * share)
	}
	count := countPrimes(parts/2*share, parts*share)
	for part := 0; part < parts/2; part++ {
		count += <-counts
	}
	os.Stdout.WriteString(strconv.Itoa(count) + " primes\n")
	os.Exit(7)
}
