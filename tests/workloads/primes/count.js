// For Node, the browsers and Wine's JScript, which knows only ECMAScript 3.
function countPrimes(first, end) {
    var count = 0;
    for (var number = Math.max(first, 2); number < end; number++) {
        var divisor = 2;
        while (divisor * divisor <= number && number % divisor != 0)
            divisor++;
        if (divisor * divisor > number)
            count++;
    }
    return count;
}

if (typeof module != "undefined")
    module.exports = countPrimes;
