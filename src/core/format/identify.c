#include "core/format/archive.h"
#include "core/format/readers.h"

#include <ar.h>

#define REINSTALL "copy or install the file again"

static const struct {
    const char *name, *description, *remedy;
} kinds[SC_KIND_COUNT] = {
    [SC_MISSING] = {"missing", "does not exist", NULL},
    [SC_UNRECORDED] = {"unrecorded", "is not recorded in the snapshot",
                       "take the snapshot again, naming this file"},
    [SC_DANGLING] = {"dangling-link", "is a dangling symbolic link",
                     "install what the link points to, or remove the link"},
    [SC_UNREADABLE] = {"unreadable", "cannot be read",
                       "give this user permission to read the file and to enter its directories"},
    [SC_DIRECTORY] = {"directory", "is a directory", NULL},
    [SC_SPECIAL] = {"special", "is a pipe, a socket or a device, not a regular file", NULL},
    [SC_TOO_LARGE] = {"too-large", "is larger than the limit of 16 GiB", NULL},
    [SC_EMPTY] = {"empty", "is an empty file", REINSTALL},
    [SC_DAMAGED] = {"damaged", "is a broken file", REINSTALL},
    [SC_LINKER_SCRIPT] = {"linker-script", "is a linker script, which only the static linker reads",
                          "name the library that the script names"},
    [SC_LFS_POINTER] = {"lfs-pointer", "is a Git LFS pointer, not the file itself",
                        "run `git lfs pull` in its repository"},
    [SC_FOREIGN] = {"foreign", "is built for another architecture", NULL},
    [SC_DEBUG_INFO] = {"debug-info", "holds only debug information", NULL},
    [SC_OTHER] = {"other", "is not an ELF file, a DLL, an archive, LLVM IR or device code", NULL},
    [SC_SHARED] = {"shared-object", "is a shared object", NULL},
    [SC_PROGRAM] = {"program", "is a program, which cannot be opened as a library", NULL},
    [SC_RELOCATABLE] = {"object", "is a relocatable object, not a shared library", NULL},
    [SC_ARCHIVE] = {"archive", "is a static archive, not a shared library", NULL},
    [SC_LLVM_IR] = {"llvm-ir", "is LLVM IR", NULL},
    [SC_BITCODE] = {"bitcode", "is LLVM bitcode", NULL},
    [SC_CUBIN] = {"cubin", "is device code", NULL},
    [SC_FATBIN] = {"fatbin", "is device code", NULL},
    [SC_PTX] = {"ptx", "is device code", NULL},
    [SC_ZIP] = {"zip", "is a zip file", "`symcheck scan` reads wheels"},
};

const char *sc_kind_name(sc_kind kind)
{
    return kinds[kind].name;
}

bool sc_is_device_code(sc_kind kind)
{
    return kind == SC_CUBIN || kind == SC_FATBIN || kind == SC_PTX;
}

const char *sc_describe(sc_arena *arena, const sc_contents *contents)
{
    const char *text = kinds[contents->kind].description;
    return contents->detail ? sc_format(arena, "%s (%s)", text, contents->detail) : text;
}

const char *sc_remedy(const sc_contents *contents)
{
    return contents->kind == SC_OTHER && contents->detail ? REINSTALL : kinds[contents->kind].remedy;
}

static bool is_debug_info(sc_arena *arena, sc_bytes bytes)
{
    sc_elf elf;
    const sc_section *dynamic = sc_elf_read(arena, bytes, &elf) ? NULL : sc_elf_section(&elf, ".dynamic");
    return dynamic && dynamic->type == SHT_NOBITS;
}

/* `type` is what an ELF header would say. */
static sc_contents identify_code(sc_arena *arena, sc_bytes bytes, sc_machine machine, uint64_t type)
{
    if (machine == EM_CUDA)
        return (sc_contents){SC_CUBIN, NULL, bytes, machine};
    if (!sc_abi_of(machine))
        return (sc_contents){SC_FOREIGN, sc_machine_name(arena, machine), bytes, machine};
    if (type != ET_DYN && type != ET_EXEC)
        return (sc_contents){type == ET_REL ? SC_RELOCATABLE : SC_OTHER, NULL, bytes, machine};
    sc_dso *dso = SC_NEW(arena, sc_dso);
    const char *problem = (machine & SC_WINDOWS ? sc_pe_read : sc_dso_read)(arena, bytes, dso);
    if (!problem)
        return (sc_contents){dso->is_program ? SC_PROGRAM : SC_SHARED, NULL, bytes, machine, dso};
    if (is_debug_info(arena, bytes))
        return (sc_contents){SC_DEBUG_INFO, NULL, bytes, machine};
    return (sc_contents){SC_DAMAGED, problem, bytes, machine};
}

/* The text from its first word that is not in a comment of PTX, LLVM IR or a linker script. */
static sc_bytes skip_comments(sc_bytes text)
{
    for (;;) {
        if (text.size && text.data[0] && strchr(" \t\r\n", text.data[0]))
            text = sc_from(text, 1);
        else if (sc_begins(text, "//") || sc_begins(text, ";"))
            text = sc_from(text, sc_find(text, 0, "\n"));
        else if (sc_begins(text, "/*"))
            text = sc_from(text, sc_find(text, 2, "*/") + 2);
        else
            return text;
    }
}

/* What a download or a copy that went wrong leaves in a file's place. */
static const char *failed_download(sc_bytes text)
{
    static const uint8_t zeros[64] = {0};
    if (text.size >= sizeof zeros && memcmp(text.data, zeros, sizeof zeros) == 0)
        return "it starts with zeros, as after a copy that was interrupted";
    SC_EACH (page, SC_STRINGS("<!doctype html", "<html"))
        if (text.size >= strlen(*page) && strncasecmp((const char *)text.data, *page, strlen(*page)) == 0)
            return "it is an HTML page, such as a server's error message";
    return NULL;
}

static bool begins_with_any(sc_bytes bytes, sc_strings starts)
{
    SC_EACH (start, starts)
        if (sc_begins(bytes, *start))
            return true;
    return false;
}

static const char *library_in_script(sc_arena *arena, sc_bytes text)
{
    size_t path = sc_find(text, 0, ".so"), end = path;
    if (path == text.size)
        return NULL;
    while (path && !strchr(" (\t\n", text.data[path - 1]))
        path--;
    while (end < text.size && !strchr(" )\t\n", text.data[end]))
        end++;
    return sc_format(arena, "it names %s", sc_dup_n(arena, text.data + path, end - path));
}

static sc_contents identify_text(sc_arena *arena, sc_bytes bytes)
{
    static const char mark[] = "\xef\xbb\xbf"; /* of byte order */
    sc_bytes whole = sc_from(bytes, sc_begins(bytes, mark) ? strlen(mark) : 0), text = skip_comments(whole);
    if (sc_begins(text, ".version"))
        return (sc_contents){SC_PTX, NULL, whole};
    if (begins_with_any(text, SC_STRINGS("source_filename", "target triple", "target datalayout", "define ",
                                         "declare ", "module asm", "@", "%", "$")))
        return (sc_contents){SC_LLVM_IR, NULL, whole};
    if (begins_with_any(text, SC_STRINGS("OUTPUT_FORMAT", "GROUP", "INPUT")))
        return (sc_contents){SC_LINKER_SCRIPT, library_in_script(arena, text), bytes};
    if (sc_begins(text, "version https://git-lfs"))
        return (sc_contents){SC_LFS_POINTER, NULL, bytes};
    return (sc_contents){SC_OTHER, failed_download(text), bytes};
}

sc_contents sc_identify(sc_arena *arena, sc_bytes bytes)
{
    static const struct {
        const char *magic;
        sc_kind kind;
    } formats[] = {{ARMAG, SC_ARCHIVE},          {SC_THIN_ARCHIVE_MAGIC, SC_ARCHIVE},
                   {"BC\xc0\xde", SC_BITCODE},   {"\xde\xc0\x17\x0b", SC_BITCODE},
                   {SC_FATBIN_MAGIC, SC_FATBIN}, {"PK", SC_ZIP}};
    SC_EACH (format, SC_ALL(formats))
        if (sc_begins(bytes, format->magic))
            return (sc_contents){format->kind, NULL, bytes};
    sc_machine of_windows = sc_coff_of(bytes).machine;
    if (of_windows)
        return identify_code(arena, bytes, of_windows, sc_begins(bytes, "MZ") ? ET_DYN : ET_REL);
    if (!sc_begins(bytes, ELFMAG))
        return bytes.size ? identify_text(arena, bytes) : (sc_contents){SC_EMPTY, NULL, bytes};
    if (bytes.size < sizeof(Elf64_Ehdr))
        return (sc_contents){SC_DAMAGED, "it is truncated inside its ELF header"};
    return identify_code(arena, bytes, sc_machine_of(bytes), sc_uint(bytes, offsetof(Elf64_Ehdr, e_type), 2));
}
