package main

/*
static int is_prime(unsigned number)
{
    for (unsigned divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0)
            return 0;
    }
    return number >= 2;
}
*/
import "C"

// Each call switches from a goroutine's stack to the thread's, and back.
//
//go:noinline
func isPrime(number uint32) bool {
	return C.is_prime(C.uint(number)) != 0
}
