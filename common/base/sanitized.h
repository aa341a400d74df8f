/* BT_SANITIZED is 1 in a build with ASan or TSan, which gcc and clang each tell in their own way.
 */
#pragma once

#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
#define BT_SANITIZED 1
#elif defined __has_feature
#define BT_SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define BT_SANITIZED 0
#endif
