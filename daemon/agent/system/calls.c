#include "daemon/agent/system/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifdef SYS_mmap2
#define SYS_MAP SYS_mmap2
#define SYS_GET_USER SYS_geteuid32
#else
#define SYS_MAP SYS_mmap
#define SYS_GET_USER SYS_geteuid
#endif

#define ANY BT_ANY_ARGUMENT
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define MASK_SIZE 8
#define MOST_MILLISECONDS_OF_WAITING 100

const struct bt_call_row bt_call_rows[BT_CALL_COUNT] = {
    [BT_CALL_ADVISE_DONT_DUMP] = {SYS_madvise, {ANY, ANY, MADV_DONTDUMP}},
    [BT_CALL_ADVISE_DONT_FORK] = {SYS_madvise, {ANY, ANY, MADV_DONTFORK}},
    [BT_CALL_ADVISE_DONT_NEED] = {SYS_madvise, {ANY, ANY, MADV_DONTNEED}},
    [BT_CALL_ADVISE_WIPE_ON_FORK] = {SYS_madvise, {ANY, ANY, MADV_WIPEONFORK}},
    [BT_CALL_ALLOW_TRACER] = {SYS_prctl, {PR_SET_PTRACER, ANY}},
    [BT_CALL_CLOSE] = {SYS_close, {ANY}},
    [BT_CALL_CONNECT] = {SYS_connect, {ANY, ANY, ANY}},
    [BT_CALL_CREATE_MEMFD] = {SYS_memfd_create, {ANY, MFD_CLOEXEC | MFD_ALLOW_SEALING}},
    [BT_CALL_CREATE_SOCKET] = {SYS_socket,
                               {AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK}},
    [BT_CALL_CREATE_TIMER] = {SYS_timer_create, {ANY, ANY, ANY}},
    [BT_CALL_DELETE_TIMER] = {SYS_timer_delete, {ANY}},
    [BT_CALL_GET_CPU_SET] = {SYS_sched_getaffinity, {0, ANY, ANY}},
    [BT_CALL_GET_FILTER_MODE] = {SYS_prctl, {PR_GET_SECCOMP}},
    [BT_CALL_GET_LIMIT] = {SYS_prlimit64, {0, ANY, 0, ANY}},
    [BT_CALL_GET_NAME] = {SYS_prctl, {PR_GET_NAME, ANY}},
    [BT_CALL_GET_PEER] = {SYS_getsockopt, {ANY, SOL_SOCKET, SO_PEERCRED, ANY, ANY}},
    [BT_CALL_GET_PID] = {SYS_getpid, {0}},
    [BT_CALL_GET_TID] = {SYS_gettid, {0}},
    [BT_CALL_GET_USER] = {SYS_GET_USER, {0}},
    [BT_CALL_GROW_MAPPING] = {SYS_mremap, {ANY, ANY, ANY, MREMAP_MAYMOVE}},
    [BT_CALL_LOCK_FILE] = {SYS_flock, {ANY, LOCK_EX | LOCK_NB}},
    [BT_CALL_LOCK_MEMORY] = {SYS_mlock2, {ANY, ANY, ANY}},
    [BT_CALL_MAP_AT] = {SYS_MAP,
                        {ANY, ANY, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
                         -1}},
    [BT_CALL_MAP_PRIVATE] = {SYS_MAP,
                             {0, ANY, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1}},
    [BT_CALL_MAP_SHARED] = {SYS_MAP, {0, ANY, READ_WRITE, MAP_SHARED, ANY}},
    [BT_CALL_OPEN] = {SYS_openat, {AT_FDCWD, ANY, O_RDONLY | O_CLOEXEC}},
    [BT_CALL_PROTECT] = {SYS_mprotect, {ANY, ANY, ANY}},
    [BT_CALL_PROTECT_GUARD] = {SYS_mprotect, {ANY, ANY, PROT_NONE}},
    [BT_CALL_RAISE] = {SYS_kill, {ANY, ANY}},
    [BT_CALL_READ] = {SYS_read, {ANY, ANY, ANY}},
    [BT_CALL_READ_CLOCK] = {SYS_clock_gettime, {CLOCK_MONOTONIC, ANY}},
    [BT_CALL_READ_CPU_TIME] = {SYS_clock_gettime, {CLOCK_THREAD_CPUTIME_ID, ANY}},
    [BT_CALL_READ_MEMORY] = {SYS_process_vm_readv, {ANY, ANY, 2, ANY, 1}},
    [BT_CALL_READ_THREAD_CLOCK] = {SYS_clock_gettime, {ANY, ANY}},
    [BT_CALL_SEAL_FILE] = {SYS_fcntl,
                           {ANY, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL}},
    [BT_CALL_SEND] = {SYS_sendmsg, {ANY, ANY, MSG_NOSIGNAL}},
    [BT_CALL_SET_SIZE] = {SYS_ftruncate, {ANY, ANY}},
    [BT_CALL_SET_TIMER] = {SYS_timer_settime, {ANY, 0, ANY}},
    [BT_CALL_SIGNAL_ACTION] = {SYS_rt_sigaction, {ANY, ANY, ANY, MASK_SIZE}},
    [BT_CALL_SIGNAL_MASK] = {SYS_rt_sigprocmask, {ANY, ANY, ANY, MASK_SIZE}},
    [BT_CALL_SIGNAL_STACK] = {SYS_sigaltstack, {ANY, ANY}},
    [BT_CALL_SLEEP] = {SYS_nanosleep, {ANY}},
    [BT_CALL_UNLOCK_MEMORY] = {SYS_munlock, {ANY, ANY}},
    [BT_CALL_UNMAP] = {SYS_munmap, {ANY, ANY}},
    [BT_CALL_ADD_FILTER] = {SYS_seccomp, {SECCOMP_SET_MODE_FILTER, 0, ANY}},
    [BT_CALL_ADD_FILTER_BY_PRCTL] = {SYS_prctl, {PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ANY}},
    [BT_CALL_RETURN_FROM_SIGNAL] = {SYS_rt_sigreturn, {ANY, ANY, ANY, ANY, ANY, ANY}},
};

_Alignas(8) _Atomic uint64_t bt_forbidden_calls;
static atomic_uint under_way;

long bt_call_unchecked(long number, const long arguments[6])
{
    const long *a = arguments;
#if defined __x86_64__
    register long fourth __asm__("r10") = a[3], fifth __asm__("r8") = a[4];
    register long sixth __asm__("r9") = a[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a[0]), "S"(a[1]), "d"(a[2]), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
#elif defined __i386__
    /* Not through the vDSO, whose address libc keeps beside the thread pointer. */
    __asm__ volatile("push %%ebp; push %%ebx; mov 20(%%ebx), %%ebp; mov (%%ebx), %%ebx\n"
                     "int $0x80; pop %%ebx; pop %%ebp"
                     : "+a"(number)
                     : "b"(a), "c"(a[1]), "d"(a[2]), "S"(a[3]), "D"(a[4])
                     : "memory");
    return number;
#elif defined __aarch64__
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a[0], x1 __asm__("x1") = a[1];
    register long x2 __asm__("x2") = a[2], x3 __asm__("x3") = a[3], x4 __asm__("x4") = a[4];
    register long x5 __asm__("x5") = a[5];
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#elif defined __ARMEL__
    /* The number goes in r7, which the compiler may be using as its frame pointer. */
    register long r0 __asm__("r0") = a[0], r1 __asm__("r1") = a[1], r2 __asm__("r2") = a[2];
    register long r3 __asm__("r3") = a[3], r4 __asm__("r4") = a[4], r5 __asm__("r5") = a[5];
    __asm__ volatile("mov ip, r7; mov r7, %1; svc 0; mov r7, ip"
                     : "+r"(r0)
                     : "r"(number), "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5)
                     : "ip", "memory");
    return r0;
#else
    /* Here the agent stands in front of no system call, and takes no samples. */
    int kept = errno;
    long result = syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    result = result == -1 ? -errno : result;
    errno = kept;
    return result;
#endif
}

static long make(enum bt_call call, const long *given)
{
    const struct bt_call_row *row = &bt_call_rows[call];
    long arguments[6];
    for (int i = 0; i < 6; i++)
        arguments[i] = row->arguments[i] == ANY ? *given++ : row->arguments[i];
    return bt_call_unchecked(row->number, arguments);
}

long bt_call_with(enum bt_call call, const long *given)
{
    under_way++;
    long result = bt_forbidden_calls & BT_CALL_BIT(call) ? -EPERM : make(call, given);
    under_way--;
    return result;
}

void bt_calls_forbid(uint64_t calls)
{
    bt_forbidden_calls = calls;
}

/* The wait has a limit, since a signal handler may have left a call by longjmp. */
void bt_calls_forbid_and_wait(uint64_t calls)
{
    uint64_t before = atomic_exchange(&bt_forbidden_calls, calls);
    if (!(calls & ~before) || before & BT_CALL_BIT(BT_CALL_SLEEP))
        return;
    for (int i = 0; under_way && i < MOST_MILLISECONDS_OF_WAITING; i++)
        make(BT_CALL_SLEEP, (long[5]){(long)(long[]){0, 1000000}});
}

void bt_calls_forget(void)
{
    under_way = 0;
}
