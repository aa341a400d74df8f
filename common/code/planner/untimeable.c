#include "common/code/planner/untimeable.h"

#include "common/base/text.h"
#include "common/symbols/demangle.h"

#define LOOKS_AT_CALLER "it looks at who called it"
#define UNWINDS "it is part of the unwinder"

/* Names are without their leading underscores, and a last `*` stands for any rest. */
static const struct {
    const char *reason;
    const char *names;
} functions[] = {
    {"it returns twice",
     "setjmp sigsetjmp sigsetjmp_cancel savectx getcontext vfork libc_vfork clone clone3 "
     "ITM_beginTransaction"},
    {"it switches stacks",
     "longjmp siglongjmp longjmp_chk libc_longjmp libc_siglongjmp longjmp_cancel setcontext "
     "swapcontext start_context jump_fcontext ontop_fcontext morestack* restore_rt sigreturn"},
    {LOOKS_AT_CALLER,
     "dlopen dlmopen dlsym dlvsym dl_iterate_phdr libc_dlopen_mode mcount* fentry__ "
     "cyg_profile_func_* dl_mcount_wrapper* asan_* tsan_* msan_* ubsan_* sanitizer_*"},
    {UNWINDS, "Unwind_RaiseException Unwind_Resume* Unwind_ForcedUnwind Unwind_Backtrace unw_* "
              "Ux86* ULx86* Uaarch64_* ULaarch64_* gxx_personality_* "
              "gcc_personality_* rust_eh_personality backtrace"},
    {"it is not called as other functions are",
     "tls_get_addr dl_tlsdesc_* dl_runtime_* x86.get_pc_thunk.* x86_indirect_thunk* "
     "x86_return_thunk llvm_retpoline_* OUTLINED_FUNCTION_* rust_probestack"},
    {"the program starts there", "libc_start_main"},
};

static const struct {
    const char *reason;
    const char *soname;
} libraries[] = {
    {"it is part of the dynamic loader", "ld-"},
    {"it is part of the dynamic loader", "ld64."},
    {"it is part of Backtrail's agent", "libbacktrail"},
    {UNWINDS, "libgcc_s."},
    {UNWINDS, "libunwind"},
};

/* Their collectors and exceptions find frames by return addresses, those of native calls too. */
static const struct {
    const char *reason;
    const char *symbol;
} runtimes[] = {
    {"V8 walks its own stacks", "_ZN2v87Isolate5EnterEv"},
    {"SpiderMonkey walks its own stacks", "_Z13JS_NewContextjP9JSRuntime"},
    {"JavaScriptCore walks its own stacks", "JSGlobalContextCreate"},
    {"the JVM walks its own stacks", "JVM_FillInStackTrace"},
    {".NET walks its own stacks", "coreclr_initialize"},
    {"Mono walks its own stacks", "mono_jit_init"},
    {"Dart walks its own stacks", "Dart_Initialize"},
    {"OCaml walks its own stacks", "caml_start_program"},
    {"GHC's code keeps no return addresses on the stack", "stg_returnToStackTop"},
};

const char *bt_why_untimeable(const char *symbol)
{
    if (bt_text_starts_with(symbol, "__GI_"))
        symbol += strlen("__GI_");
    symbol += strspn(symbol, "_");
    size_t length = bt_symbol_stem_length(symbol);
    for (size_t i = 0; i < BT_COUNT_OF(functions); i++) {
        for (const char *name = functions[i].names; *name; name += strspn(name, "* ")) {
            size_t size = strcspn(name, "* ");
            if ((size == length || name[size] == '*') && strncmp(name, symbol, size) == 0)
                return functions[i].reason;
            name += size;
        }
    }
    return NULL;
}

const char *bt_why_binary_is_untimeable(const struct bt_binary_code *binary)
{
    const char *file = *binary->soname ? binary->soname : bt_image_name(binary->image);
    for (size_t i = 0; i < BT_COUNT_OF(libraries) && !binary->image->is_program; i++)
        if (bt_text_starts_with(file, libraries[i].soname))
            return libraries[i].reason;
    bt_array_for_each(name, &binary->names)
        for (size_t i = 0; i < BT_COUNT_OF(runtimes); i++)
            if (strcmp(name->symbol.name, runtimes[i].symbol) == 0)
                return runtimes[i].reason;
    return NULL;
}
