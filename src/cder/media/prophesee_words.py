"""Kernels for the words of EVT2, EVT2.1, EVT3 and DAT.

A stretch of words is surveyed first, which needs no knowledge of what came before, so stretches
can be surveyed side by side. The surveys, taken in order, give each stretch its starting state and
its place in the output; then they are decoded side by side too.

Loops index with unsigned numbers, which spares Numba's test for negative indices, and update
their state by selection, because a branch on a word's type is mispredicted half the time.
"""

import numpy as np
from numba import njit, types, uint64
from numba.extending import intrinsic
from numpy.typing import NDArray

# The state that carries from word to word. Only EVT3 uses more than HIGH, which is unwrapped.
HIGH, LOW, ROW, BASE, POLARITY = range(5)
# A survey: events, first and last high part, wraps between them, where the high part last
# changed, and one bit for each type of word met.
COUNT, FIRST_HIGH, LAST_HIGH, WRAPS, CHANGED_AT, TYPES = range(6)

EVT3_ROW, EVT3_EVENT, EVT3_BASE, EVT3_VECTOR_12, EVT3_VECTOR_8, EVT3_LOW = 0, 2, 3, 4, 5, 6
TIME_HIGH = 8
EVT2_HIGH_BITS, EVT3_HIGH_BITS = 28, 12
# Beyond every sensor: where a vector lies whose base was cut off.
NO_BASE = 0xF000
_BLOCK = 256
_DAT_WRAP = 1 << 32


@intrinsic
def _ones(_context, value):  # type: ignore[no-untyped-def]
    return value(value), lambda _c, builder, _s, args: builder.ctpop(args[0])


@intrinsic
def _lowest_one(_context, value):  # type: ignore[no-untyped-def]
    def emit(context, builder, _signature, args):  # type: ignore[no-untyped-def]
        return builder.cttz(args[0], context.get_constant(types.boolean, False))

    return value(value), emit


@njit(cache=True, nogil=True)
def next_high(high: int, stored: int, bits: int) -> int:
    """Unwrap a time's high part. Only a drop by half its range or more is a wrap."""
    step = stored - (high & ((1 << bits) - 1))
    return high + step + (1 << bits if step <= -(1 << (bits - 1)) else 0)


@njit(cache=True, nogil=True)
def _note_high(survey: NDArray, stored: int, bits: int, place: int) -> None:
    if survey[FIRST_HIGH] < 0:
        survey[FIRST_HIGH] = survey[LAST_HIGH] = stored
    elif stored != survey[LAST_HIGH]:
        survey[WRAPS] += next_high(survey[LAST_HIGH], stored, bits) >> bits
        survey[LAST_HIGH], survey[CHANGED_AT] = stored, place


@njit(cache=True, nogil=True)
def survey_evt2(words: NDArray, survey: NDArray) -> None:
    count = 0
    marks = np.empty(_BLOCK + 1, np.uint32)
    for start in range(0, len(words), _BLOCK):
        block = words[start : start + _BLOCK]
        events = highs = np.uint32(0)
        for i in range(len(block)):
            events = np.uint32(events + (block[i] < np.uint32(2 << 28)))
            highs = np.uint32(highs + (block[i] >> 28 == TIME_HIGH))
        count += events
        if highs:
            n = uint64(0)
            for i in range(len(block)):
                marks[n] = block[i]
                n += uint64(block[i] >> 28 == TIME_HIGH)
            for i in range(n):
                _note_high(survey, np.int64(marks[i]) & 0xFFFFFFF, EVT2_HIGH_BITS, 0)
    survey[COUNT] = count


@njit(cache=True, nogil=True)
def decode_evt2(
    words: NDArray, state: NDArray, t: NDArray, x: NDArray, y: NDArray, p: NDArray
) -> None:
    high = state[HIGH]
    n, room = uint64(0), uint64(len(t))
    for i in range(len(words)):
        if n >= room:
            break
        word = np.int64(words[i])
        kind = word >> 28
        high = next_high(high, word & 0xFFFFFFF, EVT2_HIGH_BITS) if kind == TIME_HIGH else high
        t[n] = high << 6 | word >> 22 & 0x3F
        x[n] = word >> 11 & 0x7FF
        y[n] = word & 0x7FF
        p[n] = kind & 1
        n += uint64(kind < 2)


@njit(cache=True, nogil=True)
def survey_evt21(words: NDArray, survey: NDArray) -> None:
    for i in range(len(words)):
        word = np.int64(words[i])
        kind = word >> 60 & 0xF
        survey[COUNT] += _ones(word & 0xFFFFFFFF) if kind < 2 else 0
        if kind == TIME_HIGH:
            _note_high(survey, word >> 32 & 0xFFFFFFF, EVT2_HIGH_BITS, i)


@njit(cache=True, nogil=True)
def decode_evt21(
    words: NDArray, state: NDArray, t: NDArray, x: NDArray, y: NDArray, p: NDArray
) -> None:
    high = state[HIGH]
    n, room = uint64(0), uint64(len(t))
    for i in range(len(words)):
        word = np.int64(words[i])
        kind = word >> 60 & 0xF
        if kind == TIME_HIGH:
            high = next_high(high, word >> 32 & 0xFFFFFFF, EVT2_HIGH_BITS)
        mask = word & 0xFFFFFFFF if kind < 2 else 0
        while mask and n < room:
            t[n] = high << 6 | word >> 54 & 0x3F
            x[n] = (word >> 43 & 0x7FF) + _lowest_one(mask)
            y[n] = word >> 32 & 0x7FF
            p[n] = kind
            n += uint64(1)
            mask &= mask - 1


@njit(cache=True, nogil=True)
def survey_evt3(words: NDArray, survey: NDArray) -> None:
    for start in range(0, len(words), _BLOCK):
        block = words[start : start + _BLOCK]
        events = kinds = np.uint16(0)
        for i in range(len(block)):
            word = block[i]
            kind = np.uint16(word >> 12)
            mask = np.uint16(word & 0xFFF if kind == EVT3_VECTOR_12 else kind == EVT3_EVENT)
            mask = np.uint16(word & 0xFF if kind == EVT3_VECTOR_8 else mask)
            events = np.uint16(events + _ones(mask))
            kinds = np.uint16(kinds | 1 << kind)
        survey[COUNT] += events
        survey[TYPES] |= kinds
        if kinds >> TIME_HIGH & 1:
            for i in range(len(block)):
                if block[i] >> 12 == TIME_HIGH:
                    _note_high(survey, np.int64(block[i]) & 0xFFF, EVT3_HIGH_BITS, start + i)


@njit(cache=True, nogil=True)
def carry_evt3(words: NDArray, survey: NDArray, state: NDArray) -> None:
    """Move all of the state but HIGH past these words, by looking back from their end."""
    high_moves = survey[FIRST_HIGH] >= 0 and survey[FIRST_HIGH] != state[HIGH] & 0xFFF
    changed_at = survey[CHANGED_AT]
    if changed_at < 0 and high_moves:
        changed_at = 0
        while changed_at < len(words) and words[changed_at] >> 12 != TIME_HIGH:
            changed_at += 1
    if changed_at >= 0:
        state[LOW] = 0
    vectors = survey[TYPES] & (1 << EVT3_VECTOR_12 | 1 << EVT3_VECTOR_8)
    sought = survey[TYPES] & (1 << EVT3_ROW | 1 << EVT3_LOW | 1 << EVT3_BASE)
    sought |= 1 << EVT3_BASE if vectors else 0
    advance = 0
    for i in range(len(words) - 1, -1, -1):
        if not sought:
            break
        word = np.int64(words[i])
        kind = word >> 12
        if sought >> EVT3_BASE & 1:
            advance += 12 if kind == EVT3_VECTOR_12 else 8 if kind == EVT3_VECTOR_8 else 0
        if sought >> kind & 1:
            sought ^= 1 << kind
            if kind == EVT3_ROW:
                state[ROW] = word & 0x7FF
            elif kind == EVT3_BASE:
                state[BASE], state[POLARITY] = word & 0x7FF, word >> 11 & 1
            elif i > changed_at:
                state[LOW] = word & 0xFFF
    state[BASE] = min(state[BASE] + advance, NO_BASE)


@njit(cache=True, nogil=True)
def decode_evt3(
    words: NDArray, state: NDArray, t: NDArray, x: NDArray, y: NDArray, p: NDArray
) -> None:
    high, low, row, base, polarity = state
    n, room = uint64(0), uint64(len(t))
    for i in range(len(words)):
        if n >= room:
            break
        word = np.int64(words[i])
        kind = word >> 12
        row = word & 0x7FF if kind == EVT3_ROW else row
        low = word & 0xFFF if kind == EVT3_LOW else low
        t[n] = high << 12 | low
        x[n] = word & 0x7FF
        y[n] = row
        p[n] = word >> 11 & 1
        n += uint64(kind == EVT3_EVENT)
        if 0b100111000 >> kind & 1:
            if kind == TIME_HIGH:
                moved = next_high(high, word & 0xFFF, EVT3_HIGH_BITS)
                low = low if moved == high else 0
                high = moved
            elif kind == EVT3_BASE:
                base, polarity = word & 0x7FF, word >> 11 & 1
            else:
                length = 12 if kind == EVT3_VECTOR_12 else 8
                mask = word & ((1 << length) - 1)
                while mask and n < room:
                    t[n] = high << 12 | low
                    x[n] = base + _lowest_one(mask)
                    y[n] = row
                    p[n] = polarity
                    n += uint64(1)
                    mask &= mask - 1
                base = min(base + length, NO_BASE)


@njit(cache=True, nogil=True)
def decode_dat(
    words: NDArray, state: NDArray, t: NDArray, x: NDArray, y: NDArray, p: NDArray
) -> None:
    """Wraps are so rare that this supposes none, and `unwrap_dat` follows where there may be."""
    epoch_us = state[HIGH] & -_DAT_WRAP
    for i in range(min(len(words), len(t))):
        word = np.int64(words[i])
        t[i] = epoch_us + (word & 0xFFFFFFFF)
        x[i] = word >> 32 & 0x3FFF
        y[i] = word >> 46 & 0x3FFF
        p[i] = word >> 60 != 0


@njit(cache=True, nogil=True)
def unwrap_dat(t: NDArray, last_us: int) -> None:
    for i in range(len(t)):
        time_us = next_high(last_us, t[i] & (_DAT_WRAP - 1), 32)
        # A small step back may cross the wrap that has just happened.
        if last_us >= _DAT_WRAP and time_us - last_us > _DAT_WRAP - 1_000_000:
            time_us -= _DAT_WRAP
        t[i] = last_us = time_us
