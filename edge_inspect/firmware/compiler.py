"""From the kernels' LLVM code and one model's steps to an object file."""

import re
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from edge_inspect.errors import InspectError
from edge_inspect.firmware import arm
from edge_inspect.firmware.driver import driver_code
from edge_inspect.firmware.entries import entries_code
from edge_inspect.firmware.layout import Layout
from edge_inspect.firmware.targets import Target

_FLOATING_POINT = re.compile(r"= (fadd|fsub|fmul|fdiv|frem|fcmp|[su]itofp|fpto[su]i) ")
_FLASH_SECTION = re.compile(rb"[._]+(text|rodata|rdata|const|ARM\.exidx)")


class Compiled(NamedTuple):
    content: bytes
    code_bytes: int
    stack_bytes: int | None
    """Not known for the host."""


def compile_object(layout: Layout, target: Target, symbol: str) -> Compiled:
    """An object that defines only `symbol(frame, constants, workspace, result)`."""
    machine = _machine(target)
    module = _parse(entries_code(target.lanes), machine)
    for function in module.functions:
        if not function.is_declaration:
            function.add_function_attribute("alwaysinline")
    _tidy(module, machine)
    module.link_in(_parse(driver_code(layout, symbol), machine))
    for value in *module.functions, *module.global_variables:
        if not value.is_declaration and value.name != symbol:
            value.linkage = "internal"
    _optimise(module, machine)
    check_self_contained(module)

    content = machine.emit_object(module.clone())
    if target.triple is None:
        return Compiled(content, _flash_bytes(content), None)
    stack_bytes = arm.stack_bytes(machine.emit_assembly(module), symbol)
    return Compiled(arm.for_any_float_abi(content), _flash_bytes(content), stack_bytes)


def _flash_bytes(content: bytes) -> int:
    sections = llvm.ObjectFileRef.from_data(content).sections()
    return sum(section.size() for section in sections if _FLASH_SECTION.match(section.name() or b""))


def _machine(target: Target) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    if target.triple is None:
        cpu, bank = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
        return llvm.Target.from_default_triple().create_target_machine(cpu, bank, reloc="pic", codemodel="small")
    architecture = llvm.Target.from_triple(target.triple)
    return architecture.create_target_machine(target.name, arm.FEATURES, reloc="static", codemodel="small")


def _parse(code: str, machine: Any) -> Any:
    module = llvm.parse_assembly(code)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    return module


def _tidy(module: Any, machine: Any) -> None:
    """Shrink numba's output once, before each op copies it."""
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))


def _optimise(module: Any, machine: Any) -> None:
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization = options.slp_vectorization = False  # the kernels bring their own vectors
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)


def check_self_contained(module: Any) -> None:
    values = *module.functions, *module.global_variables
    needs = [value.name for value in values if value.is_declaration and not value.name.startswith("llvm.")]
    needs += ["floating point"] * bool(_FLOATING_POINT.search(str(module)))
    if needs:
        raise InspectError(
            f"the model cannot be exported whole: its kernels need {', '.join(needs)}. Use it with `edge-inspect run`."
        )
