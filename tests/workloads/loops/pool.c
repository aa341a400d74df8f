/* Two threads take turns to wait in one epoll, and the other waits for its turn in the way that the
 * argument names. Nothing ever happens. With "apart" each has an epoll of its own, so that its wait
 * for the other does keep a loop from its work. */
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static atomic_int turn;
static int epolls[2], uses_futex;

static void *take_turns(void *own_epoll)
{
    int first = (int *)own_epoll == &epolls[1];
    for (int own = first; own < 8; own += 2) {
        for (int seen; uses_futex && (seen = turn) != own;)
            syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, seen, NULL);
        pthread_mutex_lock(&lock);
        while (turn != own)
            pthread_cond_wait(&changed, &lock);
        pthread_mutex_unlock(&lock);
        epoll_wait(epolls[first], &(struct epoll_event){0}, 1, 60);
        pthread_mutex_lock(&lock);
        turn++;
        pthread_cond_signal(&changed);
        pthread_mutex_unlock(&lock);
        syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1);
    }
    return NULL;
}

int main(int count, char **arguments)
{
    if (count < 2)
        return 2;
    uses_futex = !strcmp(arguments[1], "futex");
    epolls[0] = epoll_create1(0);
    epolls[1] = strcmp(arguments[1], "apart") ? epolls[0] : epoll_create1(0);
    pthread_t other;
    pthread_create(&other, NULL, take_turns, &epolls[1]);
    take_turns(&epolls[0]);
    return pthread_join(other, NULL);
}
