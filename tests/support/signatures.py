"""Random C functions, as a caller declares them and as a provider defines them."""

PRELUDE = """
struct pair { int a, b; }; struct wide { long a; double b; };
struct large { long a[5]; }; enum colour { RED }; typedef const unsigned long size;
"""
# Each type with its classes in the System V ABI.
TYPES = {
    "int": "i", "long": "i", "char": "i", "size": "i", "_Bool": "i", "enum colour": "i", "void *": "i",
    "const struct pair *": "i", "float": "f", "double": "d", "long double": "x", "struct pair": "i",
    "struct wide": "id", "struct large": "m",
}  # fmt: skip


def changed(random, parameters):
    """Perhaps in its classes, and perhaps only in its types."""
    other, at = list(parameters), random.randrange(len(parameters) + 1)
    how = random.choice(["same", "add", "drop", "swap", "swap"])
    other[at : at + (how != "add" and how != "same")] = [random.choice(list(TYPES))] * (
        how in ("add", "swap")
    )
    return other


def functions(random, count):
    """Name to the caller's parameters and the provider's. There are few enough for the registers."""
    declared = [random.choices(list(TYPES), k=random.randrange(5)) for _ in range(count)]
    return {f"f{number}": (each, changed(random, each)) for number, each in enumerate(declared)}


def differing(pairs):
    """In a struct, a float and a double are of one class."""

    def differ(ours, theirs):
        a, b = (
            "".join("is" if each == "struct wide" else TYPES[each] for each in side)
            for side in (ours, theirs)
        )
        return len(a) != len(b) or any(
            x != y and {x, y} not in ({"s", "f"}, {"s", "d"}) for x, y in zip(a, b, strict=True)
        )

    return {name for name, (ours, theirs) in pairs.items() if differ(ours, theirs)}


def caller(pairs):
    text = PRELUDE
    for name, (parameters, _) in pairs.items():
        values = ", ".join(f"({each}){{0}}" for each in parameters)
        text += f"int {name}({', '.join(parameters) or 'void'});"
        text += f"int call_{name}(void) {{ return {name}({values}) + 1; }}\n"
    return text


def provider(pairs):
    text = PRELUDE
    for name, (_, parameters) in pairs.items():
        listed = ", ".join(f"{each} p{number}" for number, each in enumerate(parameters))
        text += f"int {name}({listed or 'void'}) {{ return {name[1:]}; }}\n"
    return text
