# Compiles primes.c in four ways, into the current folder. All four must give the same answer.
# usage: make -f primes.mk LIMIT=NUMBER
VPATH := $(dir $(lastword $(MAKEFILE_LIST)))
LEVELS := 0 1 2 s

answer: $(LEVELS:%=answer-%)
	sort -u $^

answer-%: primes-%
	./$< $(LIMIT) >$@; test $$? = 7

primes-%: primes.c
	cc -O$* -pthread $< -o $@
