/* Under `symcheck run --record`, the loader opens this library in each process too, through LD_AUDIT. It
 * notes the program, and each library that dlopen brings; see rtld-audit(7). The loader's lock guards its
 * state. */
#include "observe/listener/note.h"

#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#pragma GCC visibility push(default)

/* What is searched for while the loader is adding objects is a dependency, which a scan reads. */
static bool is_adding = true, is_ending;
static char asked[2 * PATH_MAX];

static const char *path_of(const uintptr_t *cookie)
{
    return ((const struct link_map *)*cookie)->l_name; /* NOLINT(performance-no-int-to-ptr): its default */
}

unsigned la_version(unsigned version)
{
    (void)version;
    char ids[64];
    (void)snprintf(ids, sizeof ids, "%d\n%d", getpid(), getppid());
    note('X', (const char *)getauxval(AT_EXECFN), ids); /* NOLINT(performance-no-int-to-ptr) */
    return 1;
}

void la_activity(uintptr_t *cookie, unsigned flag)
{
    (void)cookie;
    is_adding = flag != LA_ACT_CONSISTENT;
}

char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag)
{
    if (flag == LA_SER_ORIG && !is_adding)
        (void)snprintf(asked, sizeof asked, "%s\n%s", name, path_of(cookie));
    return (char *)name;
}

unsigned la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie)
{
    (void)lmid, (void)cookie;
    if (*asked)
        note('L', map->l_name, asked);
    *asked = '\0';
    return 0;
}

/* A dlopen that fails closes what it has opened. At the end, the program is closed first. */
unsigned la_objclose(uintptr_t *cookie)
{
    is_ending |= !*path_of(cookie);
    if (!is_ending)
        note('C', path_of(cookie), "");
    return 0;
}
