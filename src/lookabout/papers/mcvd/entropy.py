"""Entropy coding of hit/non-hit bits (MCVD section 2.1, step 2).

The paper uses a Huffman code, which cannot spend less than a bit on a bit. This is the arithmetic
code of the same model: each bit is a hit with its own chance, given in 256ths. Python's integers
are exact, so there is no renormalisation to get wrong.
"""

from collections.abc import Sequence


def encode(bits: Sequence[bool], chances: Sequence[int]) -> bytes:
    """The shortest bytes that, read as a fraction, fall in the interval of `bits`."""
    low, width = 0, 1
    for bit, chance in zip(bits, chances, strict=True):
        low = (low << 8) + (width * (256 - chance) if bit else 0)
        width *= chance if bit else 256 - chance
    for length in range(len(bits) + 1):
        dropped = 8 * (len(bits) - length)
        code = -(-low >> dropped)
        if code << dropped < low + width:
            break
    return code.to_bytes(length)


def decode(data: bytes, chances: Sequence[int]) -> list[bool]:
    offset = int.from_bytes(data[: len(chances)].ljust(len(chances), b"\0"))
    width, bits = 1 << 8 * len(chances), []
    for chance in chances:
        miss_width = (width >> 8) * (256 - chance)
        bits.append(offset >= miss_width)
        offset, width = (
            (offset - miss_width, width - miss_width) if bits[-1] else (offset, miss_width)
        )
    return bits
