"""What is particular to Arm in LLVM's output."""

import re

import llvmlite.binding as llvm

# The FPU may be off, and external RAM may trap unaligned access.
FEATURES = "+soft-float,-fpregs,+strict-align"
HELPER_STACK_BYTES = 128  # for the C compiler's 64-bit division and its like

_FP_NUMBER_MODEL = b"\x17"  # a build attribute's tag
_IEEE_754, _NO_FLOATING_POINT = b"\x03", b"\x00"


def stack_bytes(assembly: str, entry: str) -> int:
    """The most stack that `entry` takes, given that the functions which it calls call only helpers."""
    frames = {}
    for name, body in re.findall(r"^(\w+):\n\s*\.fnstart$(.*?)\.fnend", assembly, re.M | re.S):
        registers = sum(len(saved.split(",")) for saved in re.findall(r"\.save\s+{(.*)}", body))
        frames[name] = 4 * registers + sum(map(int, re.findall(r"\.pad\s+#(\d+)", body)))
    return frames.pop(entry) + max(frames.values()) + HELPER_STACK_BYTES


def for_any_float_abi(content: bytes) -> bytes:
    """Mark an object as free of floating point, or linkers would refuse it in hard-float firmware."""
    sections = llvm.ObjectFileRef.from_data(content).sections()
    attributes = next(section.data() for section in sections if section.name() == b".ARM.attributes")
    front, _, back = attributes.rpartition(_FP_NUMBER_MODEL + _IEEE_754)
    return content.replace(attributes, front + _FP_NUMBER_MODEL + _NO_FLOATING_POINT + back)
