/* On 32-bit ARM, unwind tables name these routines only so that a static link takes them in. The
 * unwinder calls its own, by number. Without these the agent would load libgcc_s into every
 * program.
 */
#ifdef __arm__

void __aeabi_unwind_cpp_pr0(void), __aeabi_unwind_cpp_pr1(void);

void __aeabi_unwind_cpp_pr0(void)
{
}

void __aeabi_unwind_cpp_pr1(void)
{
}

#endif
