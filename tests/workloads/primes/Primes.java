// Counts the primes below a limit on a pool of threads, and ends with status 7. It also overflows its
// stack and follows a null pointer, both of which the JVM learns of by SIGSEGV.
// usage: java Primes.java LIMIT
import java.util.stream.IntStream;

public class Primes {
    static int[] nothing;

    static boolean isPrime(int number) {
        for (int divisor = 2; divisor * divisor <= number; divisor++) {
            if (number % divisor == 0)
                return false;
        }
        return number >= 2;
    }

    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    public static void main(String[] arguments) {
        for (int round = 0; round < 100; round++) {
            try {
                System.exit(round % 2 == 0 ? descend(0) : nothing.length);
            } catch (StackOverflowError | NullPointerException expected) {
                continue;
            }
        }
        int limit = Integer.parseInt(arguments[0]);
        long count = IntStream.range(0, limit).parallel().filter(Primes::isPrime).count();
        System.out.println(count + " primes");
        System.exit(7);
    }
}
