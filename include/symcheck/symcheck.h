/* symcheck: names every failure between "compiled" and "launched", with its cause and a fix.
 *
 * Describe where code must run in a target, ask a question about it, and read the report. Nothing here
 * prints or exits. Once it is set up, a target may be used by many threads at once; a report by one.
 * A forked child may go on checking with a target that it inherited, or with a new one. It must not call
 * symcheck_load if another thread of its parent may have been inside symcheck at the fork. */
#ifndef SYMCHECK_SYMCHECK_H
#define SYMCHECK_SYMCHECK_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct symcheck_target symcheck_target;
typedef struct symcheck_report symcheck_report;
typedef struct symcheck_loaded symcheck_loaded;

const char *symcheck_version(void);

/* Targets */

typedef enum symcheck_setting {
    SYMCHECK_LIBS,        /* files or directories, colon-separated */
    SYMCHECK_LIBRARY,     /* one file or directory, taken literally */
    SYMCHECK_VARIABLE,    /* a variable that holds the search path; "NAME=VALUE" also gives its value */
    SYMCHECK_HOST,        /* libraries that the host process has loaded, colon-separated, or "none" */
    SYMCHECK_DEFINED,     /* a symbol that the executor defines itself */
    SYMCHECK_PREFIX,      /* a Python environment or a site-packages directory */
    SYMCHECK_SYSROOT,     /* a container image to resolve in, saved or unpacked */
    SYMCHECK_ARCH,        /* GPUs to check for: "sm_90", "9.0", "80,90a" */
    SYMCHECK_DRIVER,      /* drivers to check for: "560.35.03", a CUDA version, "12.6", or a list */
    SYMCHECK_SNAPSHOT,    /* machines to check for: a snapshot, a directory of them, or a CSV file */
    SYMCHECK_PROFILE,     /* a profile file that describes another JIT */
    SYMCHECK_ACCEPT,      /* a policy file of accepted findings */
    SYMCHECK_TIMEOUT,     /* seconds that a child process may take */
    SYMCHECK_PLATFORM,    /* which image of several to take: "linux/arm64". Add it before SYMCHECK_SYSROOT */
    SYMCHECK_EXCLUDE,     /* a shell pattern of files and directories that a scan or the doctor leaves out */
    SYMCHECK_IMPORT,      /* a module to judge from, in place of the packages that the user chose */
    SYMCHECK_BASELINE,    /* an earlier JSON report, whose errors are accepted */
    SYMCHECK_USAGE,       /* a file from `run --record`; what that job used takes the place of the packages */
    SYMCHECK_FAIL_ON,     /* codes or cause ids, comma-separated, whose warnings fail a report too */
    SYMCHECK_EXTRA,       /* an extra of a lock to check, beside its base */
    SYMCHECK_GROUP,       /* likewise, a dependency group */
    SYMCHECK_REQUIREMENTS /* a file of requirements to scan, whatever its name */
} symcheck_setting;

enum symcheck_flag {
    SYMCHECK_STRICT = 1 << 0,       /* warnings fail a report */
    SYMCHECK_NO_LINK = 1 << 1,      /* resolve only; leave the ORC link out */
    SYMCHECK_ISOLATE = 1 << 2,      /* run LLVM in a child process, so that its crash is a finding */
    SYMCHECK_COPY_FILES = 1 << 3,   /* copy libraries, do not map them: truncation cannot raise SIGBUS */
    SYMCHECK_THIS_PROCESS = 1 << 4, /* the host is this process, with all that it has loaded */
    SYMCHECK_LAZY = 1 << 5,  /* libraries are opened with RTLD_LAZY: a miss at first call is a warning */
    SYMCHECK_PROBE = 1 << 6, /* ask this machine's driver, in a child process */
    SYMCHECK_LOAD_IMAGES = 1 << 7, /* probe, and have the driver load each device image */
    SYMCHECK_ONE_THREAD =
        1 << 8, /* the caller has no other thread, so SYMCHECK_ISOLATE may fork, which is faster */
    /* Fixes name a setting as SYMCHECK_PREFIX. With one of these they say --prefix, or prefix=. */
    SYMCHECK_FOR_COMMAND = 1 << 9,
    SYMCHECK_FOR_PYTHON = 1 << 10,
    SYMCHECK_NO_CACHE = 1 << 11,    /* do not use the cache of image layers; set it before SYMCHECK_SYSROOT */
    SYMCHECK_VERBOSE = 1 << 12,     /* text shows every note, and the whole stack */
    SYMCHECK_ALERTS_ONLY = 1 << 13, /* SARIF leaves out notes and accepted findings */
    SYMCHECK_TRY = 1 << 14          /* also run the environment's code: import, compile and launch */
};

/* This machine, with the environment variables as they are now. NULL if memory runs out. */
symcheck_target *symcheck_target_new(void);
void symcheck_target_free(symcheck_target *target);
/* Returns NULL, or what is wrong with the value; that text lives as long as the target. A target that has
 * refused a value fails every later question, so the result may be ignored. */
const char *symcheck_target_add(symcheck_target *target, symcheck_setting setting, const char *value);
void symcheck_target_set_flags(symcheck_target *target, unsigned flags);
/* Makes each question that is being asked of the target end soon with a failed report, and each later one at
 * once. Child processes are ended. It may be called from another thread or from a signal handler. */
void symcheck_target_interrupt(symcheck_target *target);

/* Questions. Each returns a report to free. NULL means that memory ran out, and is a valid failed report. */

typedef struct symcheck_module {
    const char *name; /* the path, or the name to show for a buffer */
    const void *data; /* NULL to read the file */
    size_t size;
} symcheck_module;

typedef struct symcheck_definition {
    const char *name;
    void *address; /* not NULL */
} symcheck_definition;

/* Zero it and set `size` to its sizeof: later releases append members. */
typedef struct symcheck_request {
    size_t size;
    const symcheck_module *modules; /* linked together */
    size_t module_count;
    const char *const *entries; /* must be defined by the modules; ends with NULL */
    const char *const *needs;   /* further names that must resolve; ends with NULL */
    const char *why;            /* a symbol whose search is to be traced */
    /* Says whether the executor defines a name itself. */
    bool (*defines)(void *context, const char *name);
    void *context;
    /* Another JIT will link the modules: there is no ORC link here, and atexit is not supplied. */
    bool foreign_linker;
    /* What objects and IR link against ahead of any library: these addresses, then these loads, which end
     * with NULL. An earlier load stays open until all that were linked against it are closed. */
    const symcheck_definition *definitions;
    size_t definition_count;
    const symcheck_loaded *const *earlier;
    /* For symcheck/lljit_guard.h. */
    bool needs_are_missing; /* a JIT in this process has failed to find `needs` */
    bool takes_members;     /* it will run the hooks of the archives' members that it is given */
} symcheck_request;

/* Will these modules link, and launch? Runs no code of a module or a library. */
symcheck_report *symcheck_check(symcheck_target *target, const symcheck_request *request);
/* `entry` may be NULL. */
symcheck_report *symcheck_check_file(symcheck_target *target, const char *path, const char *entry);
symcheck_report *symcheck_check_buffer(symcheck_target *target, const char *name, const void *data,
                                       size_t size, const char *entry);

/* libsymcheck-core does not have the questions from here to symcheck_explain_logs. */

/* Checks every ELF file under the paths, which end with NULL. `progress` may be NULL; it is called from
 * several threads, one call at a time. */
symcheck_report *symcheck_scan(symcheck_target *target, const char *const *paths,
                               void (*progress)(void *context, size_t done, size_t total), void *context);
/* On which GPUs and drivers does that scan pass? The report's JSON has a row for each architecture in
 * "support". It is ok if some GPU is supported or, with SYMCHECK_ARCH, if all those are. */
symcheck_report *symcheck_supports(symcheck_target *target, const char *const *paths);
/* Which install makes the target's Python environment pass a scan? The report's JSON has it as a line for sh
 * in "command", and its findings are what would be left. It runs the user's installers, which may use the
 * network, and never changes the environment. `progress` may be NULL. */
symcheck_report *symcheck_fix(symcheck_target *target, void (*progress)(void *context, const char *line),
                              void *context);
/* Is the installed stack sound? With a process id other than 0: what has that process mapped? */
symcheck_report *symcheck_doctor(symcheck_target *target, long pid);
/* Saves a snapshot of the target to a file, atomically; the path "-" stands for descriptor 1. `also` is NULL,
 * or further shared objects to record, ending with NULL. */
symcheck_report *symcheck_snapshot(symcheck_target *target, const char *path, const char *const *also);
/* Lists how two snapshots differ. If `snapshot_a` is a directory of them, `snapshot_b` may be NULL, and the
 * report lists the machines that differ from most others. Of two JSON reports, it lists what was lost. */
symcheck_report *symcheck_diff(const char *snapshot_a, const char *snapshot_b);
/* The same, with the target's SYMCHECK_STRICT: a new warning then fails too. */
symcheck_report *symcheck_diff_for(symcheck_target *target, const char *snapshot_a, const char *snapshot_b);
/* Finds the first real failure in a log, which may be compressed. Where the files that it names are on this
 * machine, they are checked for the cause. */
symcheck_report *symcheck_explain(const char *log, size_t size);
/* The same for a log of any size, read from a file descriptor to its end. Its files are looked for in the
 * target. */
symcheck_report *symcheck_explain_file(symcheck_target *target, int descriptor);
/* The same for the logs of one job's processes. The paths end with NULL. */
symcheck_report *symcheck_explain_logs(symcheck_target *target, const char *const *paths);
/* A finding code's page in Markdown, which is not NUL-terminated; NULL for an unknown code. */
const char *symcheck_code_page(const char *code, size_t *size);

/* Loading */

/* Checks, opens the libraries, links, and runs initializers. NULL unless the report is ok. With no modules,
 * it opens the whole search path. `report` may be NULL. */
symcheck_loaded *symcheck_load(symcheck_target *target, const symcheck_request *request,
                               symcheck_report **report);
/* The address of what a module defines, or with no modules of what the search path defines; else NULL. */
void *symcheck_loaded_lookup(const symcheck_loaded *loaded, const char *name);
/* For symcheck/lljit_guard.h, whose loads have `needs_are_missing`. Both results live as long as the load. */
typedef struct symcheck_hook {
    const char *name; /* of the symbol at which the address of an initializer or a finalizer is stored */
    long priority;
    bool is_finalizer;
    const symcheck_module *member;
} symcheck_hook;
/* The member of an archive in the search path that defines the name, to be linked by the caller; or NULL. */
const symcheck_module *symcheck_loaded_take_member(symcheck_loaded *loaded, const char *name);
/* The hooks of those members, in the order of a static link. NULL past the last index. */
const symcheck_hook *symcheck_loaded_hook(const symcheck_loaded *loaded, size_t index);
/* Runs atexit handlers and finalizers, and releases the code. */
void symcheck_loaded_close(symcheck_loaded *loaded);

/* Reports. All that they hand out lives until they are freed. */

typedef enum symcheck_status {
    SYMCHECK_OK,
    SYMCHECK_FAILED,   /* an error was found */
    SYMCHECK_BAD_INPUT /* wrong usage, or input that cannot be read */
} symcheck_status;

typedef enum symcheck_severity { SYMCHECK_ERROR, SYMCHECK_WARNING, SYMCHECK_NOTE } symcheck_severity;

typedef enum symcheck_format {
    SYMCHECK_TEXT,
    SYMCHECK_COLOURED_TEXT,
    SYMCHECK_JSON,
    SYMCHECK_SARIF,
    SYMCHECK_POLICY, /* a policy that accepts what fails the report; text if the input was bad */
    SYMCHECK_MARKDOWN,
    SYMCHECK_CONSTRAINTS /* the change that symcheck_fix found, as lines for a constraints file */
} symcheck_format;

/* The next three are only handed out by pointer: later releases append members. */
typedef struct symcheck_finding {
    const char *code;
    symcheck_severity severity;
    const char *subject;
    const char *message;
    const char *cause;    /* may be NULL */
    const char *fix;      /* may be NULL */
    const char *accepted; /* the policy's reason, or NULL */
    const char *cause_id; /* a name for the cause that never changes, such as "runtime-not-searched" */
    const char *evidence; /* "seen", "read" or "guessed": the weakest step by which it is known */
} symcheck_finding;

typedef struct symcheck_need {
    const char *module;
    const char *name;
    const char *version;  /* may be NULL */
    const char *provider; /* NULL if unresolved */
} symcheck_need;

typedef struct symcheck_searched {
    const char *path;
    const char *origin;
    const char *status;
} symcheck_searched;

symcheck_status symcheck_report_status(const symcheck_report *report);
bool symcheck_report_ok(const symcheck_report *report);
/* Each gives NULL past the last index. */
const symcheck_finding *symcheck_report_finding(const symcheck_report *report, size_t index);
const symcheck_need *symcheck_report_need(const symcheck_report *report, size_t index);
const symcheck_searched *symcheck_report_searched(const symcheck_report *report, size_t index);
/* Never NULL. If memory runs out here, the text says so and the report has failed. */
const char *symcheck_report_render(symcheck_report *report, symcheck_format format);
void symcheck_report_free(symcheck_report *report);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
