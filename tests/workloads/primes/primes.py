"""Counts the primes below a limit in pools of processes, and ends with status 7.

usage: primes.py LIMIT
"""

import math
import multiprocessing
import sys

START_METHODS = ("fork", "spawn", "forkserver")


def is_prime(number):
    return number >= 2 and all(number % divisor for divisor in range(2, math.isqrt(number) + 1))


if __name__ == "__main__":
    count = 0
    for first, method in enumerate(START_METHODS):
        with multiprocessing.get_context(method).Pool(2) as pool:
            count += sum(pool.map(is_prime, range(first, int(sys.argv[1]), len(START_METHODS))))
    print(count, "primes")
    sys.exit(7)
