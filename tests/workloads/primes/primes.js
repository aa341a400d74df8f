// Counts the primes below a limit, half of them on a worker thread, and ends with status 7.
// usage: node primes.js LIMIT
const {Worker, isMainThread, parentPort, workerData} = require("worker_threads");
const countPrimes = require("./count.js");

if (isMainThread) {
    const limit = Number(process.argv[2]);
    const worker = new Worker(__filename, {workerData: limit / 2});
    const upper = countPrimes(limit / 2, limit);
    worker.on("message", lower => console.log(`${lower + upper} primes`));
    process.exitCode = 7;
} else {
    parentPort.postMessage(countPrimes(0, workerData));
}
