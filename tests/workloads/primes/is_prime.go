package main

//go:noinline
func isPrime(number uint32) bool {
	for divisor := uint32(2); divisor*divisor <= number; divisor++ {
		if number%divisor == 0 {
			return false
		}
	}
	return number >= 2
}
