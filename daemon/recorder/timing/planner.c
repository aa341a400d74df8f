#include "daemon/recorder/timing/planner.h"

#include "common/base/map.h"
#include "daemon/names/plans.h"
#include "daemon/recorder/worker.h"

#define MOST_KEPT_PLANS 4096

struct plan_order {
    struct bt_image_plan result;
    struct bt_image *image; /* a reference, until it is done */
    atomic_bool is_done;
};

struct bt_planner {
    bt_texts requests;
    struct bt_map orders; /* by the image's serial */
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock;
    pthread_cond_t has_news;
    BT_ARRAY(struct plan_order *) waiting; /* the first is being worked on */
    bool is_closing;
    bool is_detached; /* the thread is to free all this */
};

struct bt_planner *bt_planner_create(const bt_texts *requests)
{
    struct bt_planner *planner = bt_new(struct bt_planner);
    pthread_mutex_init(&planner->lock, NULL);
    pthread_cond_init(&planner->has_news, NULL);
    bt_array_for_each(request, requests)
        bt_texts_add(&planner->requests, *request);
    return planner;
}

static void forget_orders(struct bt_planner *planner)
{
    size_t position = 0;
    for (const struct bt_map_entry *entry; (entry = bt_map_next(&planner->orders, &position));) {
        struct plan_order *order = (void *)(uintptr_t)entry->value;
        bt_plan_deinit(&order->result.plan);
        free(order->result.binary);
        free(order->result.failure);
        bt_image_release(order->image);
        free(order);
    }
    bt_map_deinit(&planner->orders);
    planner->orders = (struct bt_map){0};
}

static void free_planner(struct bt_planner *planner)
{
    forget_orders(planner);
    bt_array_deinit(&planner->waiting);
    bt_texts_deinit(&planner->requests);
    pthread_cond_destroy(&planner->has_news);
    pthread_mutex_destroy(&planner->lock);
    free(planner);
}

static void finish(struct plan_order *order, const char *failure)
{
    order->result.failure = failure ? bt_copy_text(failure) : NULL;
    bt_image_release(order->image);
    order->image = NULL;
    order->is_done = true;
}

static void *work(void *argument)
{
    struct bt_planner *planner = argument;
    struct bt_helper helper = {0};
    pthread_mutex_lock(&planner->lock);
    while (!planner->is_closing) {
        if (!planner->waiting.count) {
            pthread_cond_wait(&planner->has_news, &planner->lock);
            continue;
        }
        struct plan_order *order = planner->waiting.items[0];
        pthread_mutex_unlock(&planner->lock);
        struct bt_error error;
        bool is_made =
            bt_helper_plan(&helper, order->image, &planner->requests, &order->result.plan, &error);
        pthread_mutex_lock(&planner->lock);
        bt_array_remove(&planner->waiting, 0, 1);
        finish(order, is_made ? NULL : error.message);
    }
    bool is_detached = planner->is_detached;
    pthread_mutex_unlock(&planner->lock);
    bt_helper_stop(&helper);
    if (is_detached)
        free_planner(planner);
    return NULL;
}

void bt_planner_destroy(struct bt_planner *planner)
{
    if (!planner)
        return;
    pthread_t thread = planner->thread;
    pthread_mutex_lock(&planner->lock);
    bool is_busy = planner->is_detached = planner->waiting.count > 0;
    planner->is_closing = true;
    pthread_cond_signal(&planner->has_news);
    pthread_mutex_unlock(&planner->lock);
    if (is_busy) {
        pthread_detach(thread);
        return;
    }
    if (planner->has_thread)
        pthread_join(thread, NULL);
    free_planner(planner);
}

static bool is_concerned(const struct bt_planner *planner, const struct bt_image *image)
{
    bt_array_for_each(request, &planner->requests) {
        if (bt_plan_concerns(*request, image->path))
            return true;
    }
    return false;
}

static void place_order(struct bt_planner *planner, struct plan_order *order)
{
    struct bt_error error;
    if (!is_concerned(planner, order->image)) {
        finish(order, NULL);
    } else if (order->image->kind != BT_IMAGE_ELF) {
        finish(order, "the monitor cannot open it");
    } else if (!planner->has_thread &&
               !bt_worker_start(&planner->thread, "planner", work, planner, &error)) {
        finish(order, error.message);
    } else {
        planner->has_thread = true;
        pthread_mutex_lock(&planner->lock);
        bt_array_push(&planner->waiting, order);
        pthread_cond_signal(&planner->has_news);
        pthread_mutex_unlock(&planner->lock);
    }
}

const struct bt_image_plan *bt_planner_plan(struct bt_planner *planner, struct bt_image *image)
{
    image = bt_image_at_present(image);
    struct plan_order *order = bt_map_get_pointer(&planner->orders, image->serial);
    if (!order && image->is_busy)
        return NULL;
    if (!order) {
        order = bt_new(struct plan_order);
        order->result.binary = bt_copy_text(bt_image_name(image));
        order->image = bt_image_retain(image);
        bt_map_put_pointer(&planner->orders, image->serial, order);
        place_order(planner, order);
    }
    return order->is_done ? &order->result : NULL;
}

void bt_planner_trim(struct bt_planner *planner)
{
    if (planner->orders.count <= MOST_KEPT_PLANS)
        return;
    pthread_mutex_lock(&planner->lock);
    if (!planner->waiting.count)
        forget_orders(planner);
    pthread_mutex_unlock(&planner->lock);
}
