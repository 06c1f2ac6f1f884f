#include "core/format/machine.h"

static const sc_abi abis[] = {
    {"x86_64", "x86_64-linux-gnu", "lib64", EM_X86_64, 0x303, R_X86_64_JUMP_SLOT, R_X86_64_COPY,
     R_X86_64_TPOFF64},
    {"aarch64", "aarch64-linux-gnu", "lib64", EM_AARCH64, 0xa03, R_AARCH64_JUMP_SLOT, R_AARCH64_COPY,
     R_AARCH64_TLS_TPREL},
    {"i686", "i386-linux-gnu", "lib32", EM_386 | SC_32_BIT, 0x003, R_386_JMP_SLOT, R_386_COPY,
     R_386_TLS_TPOFF},
    {"win_amd64", "", "", SC_WINDOWS_X86_64},
};

const sc_abi *sc_abi_of(sc_machine machine)
{
    SC_EACH (abi, SC_ALL(abis))
        if (abi->machine == machine)
            return abi;
    return NULL;
}

const char *sc_machine_name(sc_arena *arena, sc_machine machine)
{
    const sc_abi *abi = sc_abi_of(machine);
    if (!abi && machine & SC_WINDOWS)
        return machine & SC_32_BIT ? "32-bit Windows" : "Windows on Arm";
    const char *width = machine & SC_32_BIT ? " (32-bit)" : "";
    return abi ? abi->name : sc_format(arena, "ELF machine %u%s", machine & 0xffff, width);
}

sc_machine sc_machine_named(const char *name)
{
    SC_EACH (abi, SC_ALL(abis))
        if (sc_starts(name, abi->name))
            return abi->machine;
    return 0;
}
