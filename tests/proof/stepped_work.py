"""The flops and bytes of each function of a program, by single-stepping it and reading objdump's text.

This shares no decoder and no table with flopwatch. It counts between two calls of getppid.
"""

import bisect
import ctypes
import functools
import os
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path

TRACE_ME, PEEK_USER, CONTINUE, STEP, TO_SYSCALL, SET_OPTIONS, GET_REGISTERS = 0, 3, 7, 9, 24, 0x4200, 0x4204
TRACE_CLONES, KILL_ON_EXIT, ALL_THREADS = 8, 1 << 20, 0x40000000
RCX, SYSCALL_NUMBER, RIP = 8 * 11, 8 * 15, 8 * 16
GETPPID = 110
SIZES = {"BYTE": 1, "WORD": 2, "DWORD": 4, "QWORD": 8, "TBYTE": 10, "XMMWORD": 16, "YMMWORD": 32, "ZMMWORD": 64}
WIDTHS = {"x": 16, "y": 32, "z": 64}
ARITHMETIC = re.compile(r"v?(?:(?P<fused>fn?m(?:add|sub)(?:add|sub)?\d*)|h?add|h?sub|addsub|mul|div|sqrt)([sp])([sd])")
UPDATES = re.compile(r"add|sub|adc|sbb|and|or|xor|inc|dec|neg|not|sh[lr]|sa[lr]|ro[lr]|xchg|xadd|cmpxchg|bt[src]")
PREFIXES = re.compile(r"((lock|notrack|bnd|data16|cs|rep\w*) +)*")

ptrace = ctypes.CDLL(None).ptrace
ptrace.restype, ptrace.argtypes = ctypes.c_long, [ctypes.c_long] * 4


class Module:
    """Functions are those of the unwind tables, so that they need no names."""

    def __init__(self, path):
        self.path = path
        frames = subprocess.check_output(["objdump", "--dwarf=frames", "--dwarf=no-follow-links", path], text=True)
        ranges = re.findall(r"FDE .* pc=(\w+)\.\.(\w+)", frames)
        self.starts = sorted(int(edge, 16) for edges in ranges for edge in edges)  # a gap is one too
        listing = subprocess.check_output(["objdump", "-d", "-Mintel", "--no-show-raw-insn", path], text=True)
        self.texts = dict(re.findall(r"^ *(\w+):\t([^#<\n]*)", listing, re.M))
        self.names = {int(start, 16): name for start, name in re.findall(r"^(\w+) <(.*)>:", listing, re.M)}
        self.is_relocated = Path(path).read_bytes()[16] == 3  # ET_DYN

    def function_at(self, address):
        start = self.starts[max(bisect.bisect(self.starts, address) - 1, 0)]
        return Path(self.path).name, self.names.get(start, hex(start))


module_of = functools.cache(Module)


def saved_state(thread):
    area = ctypes.create_string_buffer(1 << 14)
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(area), len(area))
    assert ptrace(GET_REGISTERS, thread, 0x202, ctypes.addressof(vector)) == 0  # NT_X86_XSTATE
    return area.raw


def signs_on(thread, register, lanes, lane_bytes):
    state, number = saved_state(thread), int(register[3:])
    vector = state[160 + 16 * number:][:16] + state[576 + 16 * number:][:16]
    return sum(byte >> 7 for byte in vector[lane_bytes - 1:lanes * lane_bytes:lane_bytes])


def mask_bits_on(thread, number, lanes):
    masks = 832 if "AuthenticAMD" in Path("/proc/cpuinfo").read_text() else 1088
    return (int.from_bytes(saved_state(thread)[masks + 8 * number:][:8], "little") % (1 << lanes)).bit_count()


def element_bytes(name):
    if bits := re.search(r"dq[au](\d+)$", name):
        return int(bits[1]) // 8
    return {"ps": 4, "ss": 4, "pd": 8, "sd": 8}.get(name[-2:]) or {"b": 1, "w": 2, "d": 4, "q": 8}[name[-1]]


def work_of(text):
    """(flops, bytes), or a function from the thread that is about to run it to those."""
    name, _, rest = text[PREFIXES.match(text).end():].partition(" ")
    operands = rest.strip().split(",")
    sizes = [SIZES[size] for size in re.findall(r"(\w+) (?:PTR|BCST)", rest)]
    width = max((WIDTHS[letter] for letter in re.findall(r"([xyz])mm\d", re.sub(r"\[.*?\]", "", rest))), default=0)
    mask = re.search(r"\{k(\d)\}", rest)
    if name.startswith(("nop", "prefetch", "lea")) and name != "leave":
        return 0, 0
    if name in ("movs", "stos"):  # each repetition is a step
        moved = sizes[0] * (2 if name == "movs" else 1)
        return lambda thread: (0, moved * (not text.startswith("rep") or ptrace(PEEK_USER, thread, RCX, 0) != 0))
    if indexed := re.search(r"(?:gather|scatter)([dq])", name):
        index_width = WIDTHS[re.search(r"\[.*([xyz])mm", rest)[1]]
        lanes = min(index_width // (4 if indexed[1] == "d" else 8), width // sizes[0])
        if mask:
            return lambda thread: (0, sizes[0] * mask_bits_on(thread, int(mask[1]), lanes))
        return lambda thread: (0, sizes[0] * signs_on(thread, operands[2], lanes, sizes[0]))
    if "maskmov" in name:
        each = element_bytes(name)
        return lambda thread: (0, each * signs_on(thread, operands[1], width // each, each))

    is_update = "PTR" in operands[0] and UPDATES.fullmatch(name)
    moved = sum(sizes) * (2 if is_update else 1) + 8 * (name in ("push", "pop", "call", "ret", "leave"))
    flops = 0
    if arithmetic := ARITHMETIC.fullmatch(name):
        flops = (1 if arithmetic[2] == "s" else width // element_bytes(name)) * (2 if arithmetic["fused"] else 1)
    is_whole = not moved or re.search("BCST|1to|broadcast|perm|shuf|unpck|insert|dup|align", text)
    if not mask or (is_whole and not flops):
        return flops, moved
    lanes = 1 if name.endswith(("ss", "sd")) else width // element_bytes(name)

    def masked(thread):
        on = mask_bits_on(thread, int(mask[1]), lanes)
        return flops * on // lanes, moved if is_whole else moved * on // lanes
    return masked


def steps(command, environment):
    """Yields each thread and its pc before each instruction between the marks."""
    child = os.fork()
    if child == 0:
        ptrace(TRACE_ME, 0, 0, 0)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os.execve(command, [command], environment)
    os.waitpid(child, 0)
    ptrace(SET_OPTIONS, child, 0, TRACE_CLONES | KILL_ON_EXIT)
    ptrace(TO_SYSCALL, child, 0, 0)
    marks = 0  # the first call stops as it begins and as it ends, and the second once
    while True:
        thread, status = os.waitpid(-1, ALL_THREADS)
        if not os.WIFSTOPPED(status):
            if thread == child:
                assert status == 0 and marks == 3, (status, marks)
                return
            continue
        assert os.WSTOPSIG(status) in (signal.SIGTRAP, signal.SIGSTOP)
        marks += thread == child and ptrace(PEEK_USER, thread, SYSCALL_NUMBER, 0) == GETPPID
        if marks == 2:
            yield thread, ptrace(PEEK_USER, thread, RIP, 0)
        ptrace(TO_SYSCALL if marks < 2 else STEP if marks == 2 else CONTINUE, thread, 0, 0)


def stepped_work(program, environment, is_wanted):
    """Counters of flops and of bytes by (module, function), in the files that `is_wanted` accepts."""
    flops, moved, known, before, maps = Counter(), Counter(), {}, {}, None

    def look_up(pc):
        path = next((path for start, end, path in maps if start <= pc < end), None)
        if not path or not is_wanted(path):
            return None, None, False
        module = module_of(path)
        address = pc - module.is_relocated * min(start for start, _, other in maps if other == path)
        text = module.texts[f"{address:x}"]
        return module.function_at(address), work_of(text), text.startswith("v")

    for thread, pc in steps(str(program), environment):
        maps = maps or [(int(start, 16), int(end, 16), path) for start, end, path in
                        re.findall(r"^(\w+)-(\w+) .* (/.*)$", Path(f"/proc/{thread}/maps").read_text(), re.M)]
        function, work, is_vector = known.get(pc) or known.setdefault(pc, look_up(pc))
        is_resumed = is_vector and before.get(thread) == pc  # a gather stops half-way for a page fault
        before[thread] = pc
        if function and not is_resumed:
            own_flops, own_bytes = work(thread) if callable(work) else work
            flops[function] += own_flops
            moved[function] += own_bytes
    return flops, moved
