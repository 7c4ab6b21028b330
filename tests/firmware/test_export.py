import ctypes
import dataclasses
import functools
import re
import struct

import cv2
import llvmlite.binding as llvm
import numba
import numpy as np
import pytest
from firmware.toolchain import EXAMPLES, WARNINGS, attempt, need, output_of
from support import HEIGHT, WIDTH, command, flawed_frame, good_frames, write_images

import edge_inspect
from edge_inspect.firmware import compiler, entries
from edge_inspect.firmware.export import export_model
from edge_inspect.firmware.targets import TARGETS
from edge_inspect.kernels.steps import Op
from edge_inspect.sources.source import Frame

M0, M4, M7, HOST = TARGETS
FLAWS = "hole", "stain", "broken end", "weft bar", "thin place", "dye"
FLASH_BYTES, RAM_BYTES = 64_000, 240_000
HELPERS = re.compile(r"(__aeabi_)?mem(cpy|move|set|clr)[48]?|__aeabi_(u?idiv(mod)?|u?ldivmod|lmul|llsl|llsr|lasr)")
RESULT_LINE = re.compile(r"^(\w+) reason=(\d+) score=(\d+) x=(\d+) y=(\d+) ticks=\d+$", re.M)


def beside_the_machine(frame):
    """Background down the left side."""
    frame = frame.copy()
    frame[:, :40] = 20
    return frame


def spoilt_and_random(frame):
    random = np.random.default_rng(5)
    yield from (frame // 5, cv2.multiply(frame, (4,) * 4), cv2.GaussianBlur(frame, (0, 0), 3))
    for _ in range(3):
        yield random.integers(0, 256, frame.shape, np.uint8)
        patched, (y, x) = frame.copy(), random.integers(0, 120, 2)
        patch = patched[y : y + random.integers(2, 80), x : x + random.integers(2, 80)]
        patch[:] = random.integers(0, 256, patch.shape)
        yield patched


@functools.cache
def cloth(name):
    """A model, its sensitivity and frames to try. The second has every option, and sides that nothing divides."""
    if name == "plain":
        fabric, dress, exclude, sensitivity = {}, np.copy, [], 1
    else:
        fabric = {"width": 331, "height": 203, "colour": True, "pattern": "checks"}
        dress, exclude, sensitivity = beside_the_machine, [(280, 10, 30, 30)], 1.25
    model = edge_inspect.calibrate(map(dress, good_frames(12, **fabric)), exclude=exclude)
    frames = [*map(dress, good_frames(3, seed=2, **fabric)), *(dress(flawed_frame(kind, **fabric)) for kind in FLAWS)]
    return model, sensitivity, [*frames, *spoilt_and_random(frames[0])]


@functools.cache
def exported(name, target):
    model, sensitivity, frames = cloth(name)
    named = (Frame(pixels, name, i) for i, pixels in enumerate(frames))
    return export_model(model, TARGETS[target], sensitivity=sensitivity, frames=named)


def self_test(folder, target, *settings):
    need("gcc", *(() if target == HOST else ("arm-none-eabi-gcc", "qemu-system-arm")))
    return attempt("make", "-sC", EXAMPLES / "bare_metal", "run", f"EXPORT={folder}", *settings)


@pytest.fixture
def m0_folder(tmp_path):
    exported("plain", M0).save(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("name", "target"),
    [("plain", M0), ("plain", M4), *(("everything", target) for target in TARGETS)],
)
def test_firmware_gives_exactly_the_inspectors_results(name, target, tmp_path):
    model, sensitivity, frames = cloth(name)
    made = exported(name, target)
    made.save(tmp_path)
    done = self_test(tmp_path, target, "CFLAGS=-Os -Werror")
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"{made.vector_count} of {made.vector_count} frames match" in done.stdout

    results = list(map(edge_inspect.Inspector(model, sensitivity=sensitivity).inspect, frames))
    assert {result.verdict for result in results} == set(edge_inspect.Verdict)
    header = made.files["edge_inspect.h"].decode()
    for result, (verdict, reason, *numbers) in zip(results, RESULT_LINE.findall(done.stdout), strict=False):
        assert (verdict, *map(int, numbers)) == (result.verdict, result.score, *result.peak)
        assert f"EDGE_INSPECT_{result.reason.name if result.reason else 'SEEING'} = {reason}," in header
    assert len(RESULT_LINE.findall(done.stdout)) == made.vector_count > len(frames)

    if target != HOST:
        undefined = output_of("arm-none-eabi-nm", "-uj", tmp_path / "edge_inspect.o").split()
        assert [symbol for symbol in undefined if not HELPERS.fullmatch(symbol)] == []


def test_those_models_use_every_op():
    programs = (cloth(name)[0].feature_bank().program for name in ("plain", "everything"))
    assert {Op(op) for program in programs for op in program.executable().steps["op"]} == set(Op)


@pytest.mark.parametrize("target", [M0, M4])
def test_320x240_fits_with_the_whole_example_and_the_printed_sizes_are_true(target, tmp_path):
    made = exported("plain", target)
    made.save(tmp_path)
    assert (WIDTH, HEIGHT) == (320, 240)
    done = self_test(tmp_path, target, f"FLASH={FLASH_BYTES}", f"RAM={RAM_BYTES}")
    assert done.returncode == 0, done.stdout + done.stderr

    def sizes(name):
        return [int(size) for size in output_of("arm-none-eabi-size", tmp_path / name).splitlines()[1].split()[:3]]

    assert sizes("edge_inspect.o") == [made.flash["code"], 0, 0]
    text, data, bss = sizes("selftest")
    assert 0 < text - sum(made.flash.values()) < 3000
    assert 0 < data + bss - sum(made.ram.values()) < 300


def test_the_example_would_notice_too_little_stack(m0_folder):
    header = m0_folder / "edge_inspect.h"
    header.write_text(re.sub(r"STACK_BYTES (\d+)", r"STACK_BYTES (\1 - 400)", header.read_text()))
    done = self_test(m0_folder, M0)
    assert done.returncode != 0
    assert "Lockup" in done.stderr or "processor fault" in done.stdout


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda content: content[:16] + bytes([content[16] ^ 1]) + content[17:], "DIFFERS"),
        (lambda content: content[:1000], "cut short"),
        (lambda content: bytes(4) + content[4:], "another export"),
    ],
)
def test_the_example_notices_wrong_vectors(m0_folder, spoil, complaint):
    (m0_folder / "vectors.bin").write_bytes(spoil((m0_folder / "vectors.bin").read_bytes()))
    done = self_test(m0_folder, M0)
    assert done.returncode != 0
    assert complaint in done.stdout


def test_a_header_and_an_object_from_two_exports_do_not_link(m0_folder):
    (m0_folder / "edge_inspect.o").write_bytes(exported("everything", M0).files["edge_inspect.o"])
    assert "undefined reference to `edge_inspect_" in self_test(m0_folder, M0).stderr


def test_it_links_into_hard_float_firmware(tmp_path):
    exported("plain", M4).save(tmp_path)
    need("arm-none-eabi-gcc")
    flags = "CFLAGS=-Os -mfloat-abi=hard -mfpu=fpv4-sp-d16 -Wl,--fatal-warnings"
    output_of("make", "-sC", EXAMPLES / "bare_metal", "selftest", f"EXPORT={tmp_path}", flags)
    assert not re.search(r"\tv[a-z]", output_of("arm-none-eabi-objdump", "-d", tmp_path / "edge_inspect.o"))


@pytest.mark.parametrize(("language", "standard"), [("c", "c99"), ("c++", "c++11")])
def test_the_header_is_clean_c_and_cpp(m0_folder, language, standard):
    flags = "-fsyntax-only", f"-std={standard}", "-x", language, *WARNINGS
    assert output_of("arm-none-eabi-gcc", *flags, m0_folder / "edge_inspect.h") == ""


def test_a_dirty_workspace_changes_nothing_and_nothing_outside_it_is_written(tmp_path):
    made = exported("everything", HOST)
    made.save(tmp_path)
    source = """#include "edge_inspect.h"
    void judge(const uint8_t *frame, void *work, edge_inspect_result *result) { *result = edge_inspect(frame, work); }
    """
    output_of("gcc", "-shared", "-fPIC", "edge_inspect.o", "-xc", "-", "-o", "judge.so", input=source, cwd=tmp_path)
    judge = ctypes.CDLL(str(tmp_path / "judge.so")).judge
    model, sensitivity, frames = cloth("everything")
    inspector, random, fence = edge_inspect.Inspector(model, sensitivity=sensitivity), np.random.default_rng(1), 4100
    for frame in frames:
        before = random.integers(0, 256, made.ram["workspace"] + 2 * fence, np.uint8)
        memory, pixels, result = before.copy(), frame.copy(), np.zeros(5, np.int32)
        judge(pixels.ctypes, memory[fence:].ctypes, result.ctypes)
        expected = inspector.inspect(frame)
        assert result[2:].tolist() == [expected.score, *expected.peak]
        assert np.array_equal(memory[:fence], before[:fence])
        assert np.array_equal(memory[-fence:], before[-fence:])
        assert np.array_equal(pixels, frame)


def test_luma_is_opencvs_for_every_colour():
    make_luma = numba.cfunc("void(voidptr, voidptr, intp)")(entries.make_luma).ctypes
    colours = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)[..., :3].copy()
    luma = np.zeros((4096, 4096), np.uint8)
    make_luma(colours.ctypes.data, luma.ctypes.data, luma.size)
    assert np.array_equal(luma, cv2.cvtColor(colours, cv2.COLOR_BGR2GRAY))


@pytest.mark.parametrize(
    ("code", "lack"),
    [
        ("declare ptr @malloc(i32)", "malloc"),
        ("define float @f(i32 %n) {\n %x = sitofp i32 %n to float\n ret float %x\n}", "floating point"),
    ],
)
def test_kernels_that_need_a_heap_or_floats_are_refused(code, lack):
    with pytest.raises(edge_inspect.InspectError, match=f"cannot be exported whole.*{lack}"):
        compiler.check_self_contained(llvm.parse_assembly(code))


def test_a_model_with_a_table_missing_is_refused(model):
    partial = dataclasses.replace(model, tables=dataclasses.replace(model.tables, statistics_means=None))
    with pytest.raises(edge_inspect.InspectError, match="cannot be exported whole"):
        export_model(partial, TARGETS[M4])


def test_a_model_too_large_for_the_flash_is_refused(model):
    with pytest.raises(edge_inspect.InspectError, match="bytes of flash, and may take 20,000"):
        export_model(model, TARGETS[M4], most_flash_bytes=20_000)


def test_the_command_needs_no_other_program_and_prints_the_memory(model_path, tmp_path):
    pictures = write_images(tmp_path / "pictures", [cv2.cvtColor(flawed_frame(), cv2.COLOR_GRAY2BGR)])
    options = "--target", M7, "--flash", 64, "--ram", 240, "--vectors", pictures
    done = command("export", model_path, "-o", tmp_path / "out", *options, env={"PATH": ""})
    assert done.returncode == 0, done.stderr
    assert re.search(r"Flash: +[\d,]+ bytes \(code .*\nRAM: +[\d,]+ bytes \(frame 76,800, workspace", done.stdout)
    _, count, verdict = struct.unpack_from("<3I", (tmp_path / "out/vectors.bin").read_bytes())
    assert entries.VERDICTS[verdict] == "defect"
    assert f"{count} of {count} frames match" in self_test(tmp_path / "out", M7).stdout


def test_the_command_refuses_clearly_and_writes_nothing(model_path, tmp_path):
    small = write_images(tmp_path / "small", good_frames(1, width=128, height=128))
    for arguments, complaint in [
        ([model_path, "--ram", 100], "bytes of RAM, and may take 100,000"),
        ([model_path, "--vectors", small], "frame0.png: the frame is 128x128"),
        ([small / "frame0.png"], "frame0.png: this is no edge-inspect"),
    ]:
        done = command("export", *arguments, "--target", M4, "-o", tmp_path / "out")
        assert done.returncode == 2
        assert complaint in done.stderr
        assert not (tmp_path / "out").exists()
