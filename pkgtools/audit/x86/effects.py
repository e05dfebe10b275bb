"""What one instruction reads and writes, as far as following a value needs."""

from operator import attrgetter
from typing import NamedTuple

from iced_x86 import (
    Instruction,
    InstructionInfoFactory,
    MemorySizeExt,
    Mnemonic,
    OpAccess,
    OpKind,
    Register,
    RegisterExt,
)

from pkgtools.audit.x86.isa import CPU_QUERIES

FLAGS = -1  # stands beside the registers

_READS = (
    OpAccess.READ,
    OpAccess.COND_READ,
    OpAccess.READ_WRITE,
    OpAccess.READ_COND_WRITE,
    OpAccess.COND_WRITE,
)
_WRITES = (OpAccess.WRITE, OpAccess.COND_WRITE, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE)
_MOVES = (Mnemonic.MOV, Mnemonic.MOVZX, Mnemonic.MOVSX, Mnemonic.MOVSXD, Mnemonic.MOVQ, Mnemonic.MOVD)
_NOT_CONSTANT = (OpKind.REGISTER, OpKind.MEMORY)
_INFO = InstructionInfoFactory()


class Effect(NamedTuple):
    reads: tuple[int, ...]  # whole registers, and FLAGS
    writes: tuple[int, ...]
    base: int  # of the memory operand, with its index register and size
    scaled: int
    size: int
    loads: bool
    stores: bool
    moves: bool
    is_lea: bool
    sets_constant: bool
    tests_switch: bool  # compares a small value with a constant, as code does with a flag or an enum
    tests_byte: bool
    sets_frame: bool  # mov rbp, rsp
    is_call: bool
    asks_cpu: bool


# Instructions that differ only in their constants have the same effect.
_SHAPE = attrgetter("code", "op0_register", "op1_register", "op2_register", "memory_base", "memory_index")
_EFFECTS: dict[tuple[int, ...], Effect] = {}


def effect_of(instruction: Instruction) -> Effect:
    shape = _SHAPE(instruction)
    if shape not in _EFFECTS:
        _EFFECTS[shape] = _work_out(instruction)
    return _EFFECTS[shape]


def _work_out(instruction: Instruction) -> Effect:
    info, mnemonic = _INFO.info(instruction), instruction.mnemonic
    kinds = [instruction.op_kind(operand) for operand in range(instruction.op_count)]
    access = info.op_access(kinds.index(OpKind.MEMORY)) if OpKind.MEMORY in kinds else OpAccess.NONE
    base, index = map(RegisterExt.full_register, (instruction.memory_base, instruction.memory_index))
    used = [(RegisterExt.full_register(use.register), use.access) for use in info.used_registers()]
    reads: list[int] = [register for register, how in used if how in _READS]
    writes: list[int] = [register for register, how in used if how in _WRITES and register != Register.RSP]
    for register in (base, index):
        if register in reads:
            reads.remove(register)
    memory_size = MemorySizeExt.size(instruction.memory_size)
    width = RegisterExt.size(instruction.op0_register) or memory_size
    has_constant = len(kinds) == 2 and kinds[1] not in _NOT_CONSTANT
    with_itself = kinds == [OpKind.REGISTER] * 2 and instruction.op0_register == instruction.op1_register
    tests_bits = mnemonic == Mnemonic.BT or (mnemonic in (Mnemonic.TEST, Mnemonic.AND) and has_constant)
    compares = mnemonic in (Mnemonic.TEST, Mnemonic.CMP, Mnemonic.SUB) and (has_constant or with_itself)
    return Effect(
        reads=(*reads, FLAGS) if instruction.rflags_read else tuple(reads),
        writes=(*writes, FLAGS) if instruction.rflags_modified else tuple(writes),
        base=base,
        scaled=index,
        size=memory_size,
        loads=access in _READS,
        stores=access in _WRITES,
        moves=mnemonic in _MOVES,
        is_lea=mnemonic == Mnemonic.LEA,
        sets_constant=(has_constant and mnemonic in (Mnemonic.MOV, Mnemonic.OR))
        or (with_itself and mnemonic == Mnemonic.XOR),
        tests_switch=tests_bits or (compares and width <= 4),
        tests_byte=compares and width == 1,
        sets_frame=mnemonic == Mnemonic.MOV and (reads, writes) == ([Register.RSP], [Register.RBP]),
        is_call=mnemonic == Mnemonic.CALL,
        asks_cpu=instruction.code in CPU_QUERIES,
    )
