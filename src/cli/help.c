/* The texts of --help. docs/symcheck.1 says more about each option. */
#include "cli/arguments.h"

#include <stdio.h>
#include <stdlib.h>

static const struct {
    command which;
    const char *text;
} introductions[] = {
    {EVERY_COMMAND,
     "symcheck finds out whether compiled GPU code will load and launch, before you run it.\n"
     "For each failure it gives the cause and a fix.\n"
     "\n"
     "usage:\n"
     "  symcheck [check] MODULE... [LIBDIR]...  will these modules link, and launch?\n"
     "  symcheck scan PATH...                   does everything in an environment, image or wheel load?\n"
     "  symcheck supports PATH...               on which GPUs and drivers does it run?\n"
     "  symcheck fix [ENVIRONMENT]              which install makes it pass? It is tried on a copy\n"
     "  symcheck doctor [ENVIRONMENT]           will its GPU packages work, and what would they load?\n"
     "  symcheck snapshot -o FILE [LIBRARY]...  record this machine, to check against it elsewhere\n"
     "  symcheck diff A B | DIRECTORY           how do these machines' snapshots differ?\n"
     "  symcheck explain [LOG... | CODE]        why did this job die? What does this finding code mean?\n"
     "  symcheck run -- COMMAND...              run a Python job, and check each kernel before it is used\n"
     "\n"
     "`symcheck COMMAND --help` shows one command's options, with examples.\n"},
    {CHECK,
     "usage: symcheck [check] MODULE... [LIBDIR]... [OPTION]...\n"
     "\n"
     "Finds each symbol that the modules need and links them together, without running their code.\n"
     "If you name a GPU or a driver, it checks their device code too. A MODULE is an object, an archive,\n"
     "a shared object, a program, LLVM IR, a cubin, a fatbin or PTX. A LIBDIR is a directory to search.\n"
     "\n"
     "examples:\n"
     "  symcheck kernel.o /opt/runtime/lib\n"
     "  symcheck kernel.o --arch H100 --driver r580\n"
     "  symcheck kernel.o --target snapshots/\n"},
    {SCAN,
     "usage: symcheck scan PATH... [OPTION]...\n"
     "\n"
     "Checks every library, program and JIT module in a directory, a wheel or a container image.\n"
     "An image is a tar, SIF or squashfs file, an OCI layout, docker://NAME, or - for standard input.\n"
     "If an archive holds several images, choose one as PATH:NAME. A uv.lock, a pylock.toml or a file with\n"
     "requirements in its name is installed in TMPDIR by uv, and checked there.\n"
     "\n"
     "examples:\n"
     "  symcheck scan .venv --exclude tests\n"
     "  symcheck scan .venv --try                         also import it, compile and launch\n"
     "  symcheck scan image.tar --arch H100 --driver 570.172.08\n"
     "  symcheck scan image.tar --target snapshots/       on which of these nodes will it run?\n"
     "  symcheck scan .venv --format json -o main.json    keep today's report,\n"
     "  symcheck scan .venv --baseline main.json          and fail only on new errors\n"},
    {SUPPORTS,
     "usage: symcheck supports PATH... [OPTION]...\n"
     "\n"
     "Lists each GPU architecture with the oldest driver on which `symcheck scan` passes, and why.\n"
     "A PATH is an environment, a saved image, a wheel or a module. It passes if some GPU is\n"
     "supported or, with --arch, if all those are. With --driver, they must work on that one.\n"
     "\n"
     "examples:\n"
     "  symcheck supports .venv\n"
     "  symcheck supports image.tar --format markdown     for release notes\n"
     "  symcheck supports .venv --target nodes.csv        a row for each kind of node\n"
     "  symcheck supports dist/*.whl --arch A100,H100     fail unless both are supported\n"},
    {FIX, "usage: symcheck fix [ENVIRONMENT] [OPTION]...\n"
          "\n"
          "Finds one command for uv, pip or conda after which `symcheck scan` passes, and prints it.\n"
          "It tries each install in TMPDIR, with your own indexes, and never changes the environment.\n"
          "It asks this machine's driver unless you name one.\n"
          "\n"
          "examples:\n"
          "  symcheck fix .venv\n"
          "  symcheck fix .venv --arch A100 --driver 535\n"
          "  symcheck fix .venv --target nodes.csv\n"},
    {DOCTOR,
     "usage: symcheck doctor [ENVIRONMENT] [OPTION]...\n"
     "\n"
     "Checks the GPU packages of a Python environment or an image, and shows which runtimes, compilers and\n"
     "CUDA libraries they would use. It imports nothing without --try.\n"
     "It asks this machine's driver unless you name one.\n"
     "\n"
     "examples:\n"
     "  symcheck doctor\n"
     "  symcheck doctor .venv --arch sm_90 --driver 580.95.05\n"
     "  symcheck doctor --format markdown                 to paste into a bug report\n"
     "  symcheck doctor --pid 4242                        what has this running job loaded?\n"},
    {SNAPSHOT,
     "usage: symcheck snapshot -o FILE [LIBRARY]... [OPTION]...\n"
     "\n"
     "Records this machine's driver, GPUs, packages and CUDA libraries, and each LIBRARY that you name.\n"
     "Give the file to --target on another machine to check against this one.\n"
     "\n"
     "examples:\n"
     "  symcheck snapshot -o \"snapshots/$(hostname).json\"\n"
     "  ssh gpu01 symcheck snapshot -o - > snapshots/gpu01.json\n"},
    {DIFF,
     "usage: symcheck diff A B [OPTION]...\n"
     "       symcheck diff DIRECTORY [OPTION]...\n"
     "\n"
     "Lists how two snapshots differ. For a directory, it lists the machines that differ from most others.\n"
     "A difference is not an error. Of two JSON reports, it lists what was lost, and fails on a new error.\n"
     "\n"
     "examples:\n"
     "  symcheck diff gpu01.json gpu07.json\n"
     "  symcheck diff snapshots/\n"},
    {EXPLAIN,
     "usage: symcheck explain [LOG... | CODE] [OPTION]...\n"
     "\n"
     "Finds the failure in a log, which may be compressed or come on standard input. If the files that the\n"
     "log names are here, it checks them for the cause. Given a finding's code, it prints that code's page.\n"
     "\n"
     "examples:\n"
     "  symcheck explain slurm-4242.out\n"
     "  symcheck explain logs/rank*.log --arch H100 --driver 570\n"
     "  kubectl logs trainer | symcheck explain\n"
     "  symcheck explain driver-too-old\n"},
    {RUN,
     "usage: symcheck run [OPTION]... -- COMMAND...\n"
     "\n"
     "Runs the command. In each Python process that it starts, symcheck checks every module of CuTe DSL,\n"
     "cuTile, Numba and TVM FFI before it is used. In any process it hears the loads and launches that the\n"
     "driver refuses. When the job has ended, it says why, if it knows. It exits as the command does.\n"
     "\n"
     "examples:\n"
     "  symcheck run -- python train.py\n"
     "  symcheck run --record usage.json -- python train.py\n"
     "  symcheck run --arch B200 --driver r580 -- python build_kernels.py\n"},
};

int print_help(command wanted)
{
    for (size_t i = 0; i < sizeof introductions / sizeof *introductions; i++)
        if (introductions[i].which == wanted)
            (void)fputs(introductions[i].text, stdout);
    print_options(wanted);
    if (wanted != RUN)
        (void)fputs(
            "\nexit status: 0 if no error was found, 1 if one was, 2 for wrong usage or unreadable input\n",
            stdout);
    return print("", 0, EXIT_SUCCESS);
}
