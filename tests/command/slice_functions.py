"""The published slice functions and McCalpin's tables, evaluated without the product."""
from harness import reference, run

MASKS = [0x1B5F575440, 0x2EB5FAA880, 0x3CCCC93100]


def parity(bits):
    return bin(bits).count("1") % 2


def eight_slices(address):
    return sum(parity(address & mask) << bit for bit, mask in enumerate(MASKS))


def table_path(name, kind="BaseSequence"):
    return reference(f"vendor/slice-maps/{kind}_{name}-slice.tbl")


class Tables:
    def __init__(self, sequence_path, masks_path):
        self.sequence = [int(word) for word in sequence_path.read_text().split()]
        self.masks = [int(word, 16) for word in masks_path.read_text().split()[2:]]

    def permutation(self, address):
        return sum(parity(address & mask) << bit for bit, mask in enumerate(self.masks))

    def slice(self, address):
        return self.sequence[(address >> 6) % len(self.sequence) ^ self.permutation(address)]

    def page(self, address):
        length = len(self.sequence)
        starts = range(address, address + (1 << 21), 64 * length)
        return bytearray(self.sequence[i ^ p] for p in map(self.permutation, starts)
                         for i in range(length))


def real_tables(name):
    return Tables(table_path(name), table_path(name, "PermSelectMasks"))


def lookup(map_name, addresses):
    typed = "".join(f"{address:#x}\n" for address in addresses)
    return run("slices", "lookup", "--map", map_name, "-", input=typed).stdout.split()
