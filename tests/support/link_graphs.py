"""Random graphs of objects and archives, with the static linker as the judge."""

import dataclasses
import random


@dataclasses.dataclass
class Node:
    """An object with one function, which adds its own value to those of its callees."""

    place: int | None  # the number of its archive
    callees: list
    is_hidden: bool
    priority: int | None  # of its constructor
    by_pointer: bool
    flags: list


def has_weak_needs(seed):
    return seed % 2 == 0


def source_of(number, node, missing, seed):
    callees = [f"f{each}" for each in node.callees] + ["nowhere"] * (number == missing)
    lines = [f"int {name}(int);" for name in callees]
    # Each has a weak copy of one variable, and may have a weak need that nothing meets.
    lines += ["__attribute__((weak)) int merged = 3, never(void);", "extern unsigned started;"]
    lines += ["extern char **environ;", f"static int own = {number + 1};"]
    if node.priority:
        # The result shows the order of priorities, and not that within one.
        lines += [f"""__attribute__((constructor({node.priority}))) static void start(void)
                      {{ own += 100; started = started * 7 + {node.priority}; }}"""]  # fmt: skip
    if node.by_pointer:
        lines += [f"static int (*volatile to_{name})(int) = {name};" for name in callees]
    calls = "".join(f" + {'to_' * node.by_pointer}{name}(depth - 1)" for name in callees)
    calls += " + !never" * has_weak_needs(seed)
    hidden = '__attribute__((visibility("hidden")))' * node.is_hidden
    lines += [f"""{hidden} int f{number}(int depth)
                  {{ return depth ? (own + merged++ + (environ != 0){calls}) % 1000 : 0; }}"""]  # fmt: skip
    if number == 0:
        lines += ["unsigned started; int entry(void) { int sum = f0(6); return sum + started % 1000; }"]
    return "\n".join(lines)


def make(lab, seed):
    """Returns the objects, the archives, and whether a name is missing from what the entry reaches."""
    rng = random.Random(seed)
    count = rng.randint(3, 7)
    nodes = []
    for number in range(count):
        place = rng.choice([None, 0, 0, 1]) if number else None
        # A JIT does not run the constructors of the objects that it is given, and cannot repair their code.
        is_member = place is not None
        flags = [rng.choice(["-O0", "-O2"]), *rng.sample(["-fno-plt", "-ffunction-sections", "-g"], 1)]
        nodes.append(
            Node(
                place,
                rng.sample(range(count - 1), rng.randint(0, 1)),
                rng.random() < 0.3,
                rng.choice([None, 101, 200, 300]) if is_member else None,
                rng.random() < 0.3,
                flags + ["-fPIE"] * (is_member and rng.random() < 0.5),
            )
        )
        # The last is a member that nothing needs.
        if 0 < number < count - 1:
            nodes[rng.randrange(number)].callees.append(number)
    nodes[-1].place = 0
    missing = rng.choice([None, rng.randrange(count)])
    files = {None: [], 0: [], 1: []}
    for number, node in enumerate(nodes):
        node.callees = sorted(set(node.callees) - {number})
        files[node.place].append(
            lab.compile(f"{number}.o", source_of(number, node, missing, seed), *node.flags)
        )
    archives = [lab.archive(f"lib{each}.a", *files[each]) for each in (0, 1) if files[each]]
    return files[None], archives, missing not in (None, count - 1)


def linked_statically(lab, objects, archives):
    """What the entry returns, or None if the linker misses the name."""
    main = lab.compile(
        "main.o", 'int entry(void), printf(); int main(void) { printf("%d", entry()); return 0; }'
    )
    link = lab.run("cc", main, *objects, "-Wl,--start-group", *archives, "-Wl,--end-group", "-o", "linked")
    assert link.returncode == 0 or "undefined reference to `nowhere'" in link.stderr, link.stderr
    return None if link.returncode else int(lab.tool("./linked"))
