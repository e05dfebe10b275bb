"""A function's control flow."""

from collections.abc import Callable
from dataclasses import dataclass, field

from iced_x86 import FlowControl, Instruction, Mnemonic

from pkgtools.audit.x86.image import Image
from pkgtools.audit.x86.references import call_target

_CALLS = (FlowControl.CALL, FlowControl.INDIRECT_CALL)
_JUMPS = (FlowControl.CONDITIONAL_BRANCH, FlowControl.UNCONDITIONAL_BRANCH)
_PADDING = (Mnemonic.NOP, Mnemonic.INT3)


@dataclass
class Block:
    instructions: list[Instruction]
    successors: list[int] = field(default_factory=list)  # indices
    tail_call: bool = False  # its last instruction jumps to another function
    returns: bool = False


def read_blocks(image: Image, function: int, never_returns: Callable[[int], bool]) -> list[Block]:
    """The entry comes first. Blocks that nothing leads to, such as exception handlers, are there too."""
    end = function + image.size(function)
    instructions = list(image.decode(function, end - function))
    leaders, dead_ends = {function}, set()
    for instruction in instructions:
        control = instruction.flow_control
        if control in _CALLS:
            target = call_target(image, instruction)
            if target is not None and never_returns(target):
                dead_ends.add(instruction.ip)
                leaders.add(instruction.next_ip)
        elif control != FlowControl.NEXT:
            leaders.update((instruction.next_ip, instruction.near_branch_target))

    blocks: list[Block] = []
    index_of = {}
    for instruction in instructions:
        if instruction.ip in leaders:
            index_of[instruction.ip] = len(blocks)
            blocks.append(Block([]))
        blocks[-1].instructions.append(instruction)

    switches = []
    for block in list(blocks):
        last = block.instructions[-1]
        control = last.flow_control
        if control in _JUMPS and function <= last.near_branch_target < end:
            block.successors += [index_of[x] for x in (last.near_branch_target,) if x in index_of]
        elif control == FlowControl.CONDITIONAL_BRANCH:
            block.successors.append(len(blocks))
            blocks.append(Block([last], tail_call=True, returns=True))
        elif control == FlowControl.INDIRECT_BRANCH and not last.is_ip_rel_memory_operand:
            switches.append(block)
        elif control in (FlowControl.UNCONDITIONAL_BRANCH, FlowControl.INDIRECT_BRANCH):
            block.tail_call = block.returns = True
        elif control == FlowControl.RETURN:
            block.returns = True
        goes_on = control in (FlowControl.NEXT, FlowControl.CONDITIONAL_BRANCH, *_CALLS)
        if goes_on and last.ip not in dead_ends and last.next_ip in index_of:
            block.successors.append(index_of[last.next_ip])
    if switches:
        # A function with guessed bounds may be followed by others, or by data.
        cases = [] if function in image.guessed else _cases(blocks)
        for block in switches:
            block.successors = cases
            block.tail_call = block.returns = not cases
    return blocks


def _cases(blocks: list[Block]) -> list[int]:
    """A jump table is taken to lead to the blocks that nothing else leads to."""
    padding = {i for i, block in enumerate(blocks) if all(x.mnemonic in _PADDING for x in block.instructions)}
    reached = {0, *(successor for block in blocks for successor in block.successors)}
    reached = {
        0,
        *(s for i, block in enumerate(blocks) if i in reached or i not in padding for s in block.successors),
    }
    return [index for index in range(len(blocks)) if index not in reached and index not in padding]


def reachable(blocks: list[Block], start: int = 0, stop: int = -1) -> set[int]:
    """The blocks that can run from `start` on, without passing `stop`."""
    seen, pending = {start}, [start]
    while pending:
        index = pending.pop()
        if index != stop:
            for successor in blocks[index].successors:
                if successor not in seen:
                    seen.add(successor)
                    pending.append(successor)
    return seen
