#include "core/format/identify.h"

#include "core/format/archive.h"
#include "core/format/readers.h"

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

static void identify_elf(sc_arena *arena, sc_contents *file)
{
    uint64_t type = sc_uint(file->bytes, offsetof(Elf64_Ehdr, e_type), 2);
    if (file->bytes.size < sizeof(Elf64_Ehdr)) {
        *file = (sc_contents){.kind = SC_DAMAGED, .detail = "it is truncated inside its ELF header"};
        return;
    }
    file->machine = sc_machine_of(file->bytes);
    if (file->machine == EM_CUDA) {
        file->kind = SC_CUBIN;
    } else if (!sc_abi_of(file->machine)) {
        file->kind = SC_FOREIGN;
        file->detail = sc_machine_name(arena, file->machine);
    } else if (type == ET_REL) {
        file->kind = SC_RELOCATABLE;
    } else if (type == ET_DYN || type == ET_EXEC) {
        sc_dso *dso = SC_NEW(arena, sc_dso);
        const char *problem = sc_dso_read(arena, file->bytes, dso);
        if (!problem) {
            file->kind = dso->is_program ? SC_PROGRAM : SC_SHARED;
            file->dso = dso;
        } else if (is_debug_info(arena, file->bytes)) {
            file->kind = SC_DEBUG_INFO;
        } else {
            file->kind = SC_DAMAGED;
            file->detail = problem;
        }
    }
}

static void identify_coff(sc_arena *arena, const sc_coff *coff, sc_contents *file)
{
    file->machine = sc_coff_machine(coff);
    if (!sc_abi_of(file->machine)) {
        file->kind = SC_FOREIGN;
        file->detail = sc_machine_name(arena, file->machine);
    } else if (!sc_begins(file->bytes, "MZ")) {
        file->kind = SC_RELOCATABLE;
    } else {
        sc_dso *dso = SC_NEW(arena, sc_dso);
        file->detail = sc_pe_read(arena, coff, dso);
        file->kind = file->detail ? SC_DAMAGED : dso->is_program ? SC_PROGRAM : SC_SHARED;
        file->dso = file->detail ? NULL : dso;
    }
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
    const char *const pages[] = {"<!doctype html", "<html"};
    for (size_t i = 0; i < SC_COUNT(pages); i++)
        if (text.size >= strlen(pages[i]) &&
            strncasecmp((const char *)text.data, pages[i], strlen(pages[i])) == 0)
            return "it is an HTML page, such as a server's error message";
    return NULL;
}

static void identify_text(sc_arena *arena, sc_contents *file)
{
    static const struct {
        const char *start;
        sc_kind kind;
    } openings[] = {
        {".version", SC_PTX},
        {"OUTPUT_FORMAT", SC_LINKER_SCRIPT},
        {"GROUP", SC_LINKER_SCRIPT},
        {"INPUT", SC_LINKER_SCRIPT},
        {"source_filename", SC_LLVM_IR},
        {"target triple", SC_LLVM_IR},
        {"target datalayout", SC_LLVM_IR},
        {"define ", SC_LLVM_IR},
        {"declare ", SC_LLVM_IR},
        {"module asm", SC_LLVM_IR},
        {"@", SC_LLVM_IR},
        {"%", SC_LLVM_IR},
        {"$", SC_LLVM_IR},
        {"version https://git-lfs", SC_LFS_POINTER},
    };
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    sc_bytes text =
        sc_from(file->bytes, sc_begins(file->bytes, byte_order_mark) ? strlen(byte_order_mark) : 0);
    sc_bytes whole = text;
    text = skip_comments(text);
    for (size_t i = 0; i < SC_COUNT(openings); i++)
        if (sc_begins(text, openings[i].start))
            file->kind = openings[i].kind;
    if (file->kind == SC_OTHER)
        file->detail = failed_download(text);
    if (file->kind == SC_PTX || file->kind == SC_LLVM_IR)
        file->bytes = whole;
    size_t path = file->kind == SC_LINKER_SCRIPT ? sc_find(text, 0, ".so") : text.size, end = path;
    if (path == text.size)
        return;
    while (path && !strchr(" (\t\n", text.data[path - 1]))
        path--;
    while (end < text.size && !strchr(" )\t\n", text.data[end]))
        end++;
    file->detail = sc_format(arena, "it names %s", sc_dup_n(arena, text.data + path, end - path));
}

sc_contents sc_identify(sc_arena *arena, sc_bytes bytes)
{
    sc_contents file = {.kind = SC_OTHER, .bytes = bytes};
    sc_coff coff = sc_coff_of(bytes);
    if (!bytes.size)
        file.kind = SC_EMPTY;
    else if (coff.header.data)
        identify_coff(arena, &coff, &file);
    else if (sc_begins(bytes, ELFMAG))
        identify_elf(arena, &file);
    else if (sc_is_archive(bytes))
        file.kind = SC_ARCHIVE;
    else if (sc_begins(bytes, "BC\xc0\xde") || sc_begins(bytes, "\xde\xc0\x17\x0b"))
        file.kind = SC_BITCODE;
    else if (sc_begins(bytes, SC_FATBIN_MAGIC))
        file.kind = SC_FATBIN;
    else if (sc_begins(bytes, "PK"))
        file.kind = SC_ZIP;
    else
        identify_text(arena, &file);
    return file;
}
