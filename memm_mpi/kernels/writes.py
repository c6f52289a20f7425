"""Which of its arrays a kernel writes to, read from its optimised LLVM code.

Each store's address is traced back to the word of the frame that it came from. By then the helpers
are inlined, and the branches that `Fixed` arguments rule out are gone.
"""

import re

_VALUE = r'%(?:"[^"]*"|[-\w.$]+)'
_DEFINITION = re.compile(rf"^ *({_VALUE}) = (\w+) (.*)", re.MULTILINE)
_STORE = re.compile(
    rf"(?:^ *store .*, ptr|@llvm\.(?:mem|masked\.s).*?\bptr\b[^%\n]*)\s*({_VALUE})", re.MULTILINE
)
_WORD = re.compile(r"%frame_word_(\d+)_")
_PASS_ADDRESSES_ON = {
    *("bitcast", "freeze", "inttoptr", "phi", "select"),
    *("extractelement", "extractvalue", "insertelement", "insertvalue", "shufflevector"),
}


def word_name(index: int) -> str:
    """What to call the load of this word. LLVM may add digits."""
    return f"frame_word_{index}_"


def written_words(function: str) -> list[int]:
    """The places in the frame of the addresses that `function` stores through."""
    sources = {}
    for value, instruction, operands in _DEFINITION.findall(function):
        if instruction == "getelementptr":
            sources[value] = re.findall(_VALUE, operands)[:1]  # The rest are offsets.
        elif instruction in _PASS_ADDRESSES_ON:
            sources[value] = re.findall(_VALUE, operands)
    addresses = _STORE.findall(function)
    for address in addresses:
        addresses += sources.pop(address, [])
    return sorted({int(word[1]) for word in map(_WORD.match, addresses) if word})
