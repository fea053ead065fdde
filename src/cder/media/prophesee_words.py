# Numba types its own integers, and calls an intrinsic without the context argument.
# mypy: disable-error-code="arg-type, assignment, call-arg, call-overload, no-untyped-def, operator"
"""Kernels for the words of EVT2, EVT2.1, EVT3 and DAT.

A stretch of words is surveyed first, which needs no knowledge of what came before, so stretches
can be surveyed side by side. The surveys, taken in order, give each stretch its starting state and
its place in the output; then they are decoded side by side too.

A branch on a word's type would be mispredicted half the time. So each piece of a stretch passes
through one short loop without branches that carries the state from word to word, and all other
work is left to loops that vectorise. Unsigned indices spare Numba's test for negative ones. No
kernel trusts the survey's count: a mapped file can change between the two passes.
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
NO_BASE = 0x8000
_PIECE = 512
_DAT_WRAP = 1 << 32

# EVT3's state as one number: x in bits 0-15, then polarity, row, low time and the latest word.
_POLARITY, _ROW, _LOW, _WORD, _HAS_EVENTS = 16, 17, 28, 40, 62
_ADDRESS, _CARRIED = (1 << _ROW) - 1, (1 << _WORD) - 1


@intrinsic
def _ones(_context, value):
    return value(value), lambda _c, builder, _s, args: builder.ctpop(args[0])


@intrinsic
def _lowest_one(_context, value):
    def emit(context, builder, _signature, args):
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
    events = halves = np.uint32(0)
    for i in range(len(words)):
        events = np.uint32(events + (words[i] < np.uint32(2 << 28)))
        halves = np.uint32(halves | np.uint32(1) << np.uint32(words[i] >> 27))
    survey[COUNT] = events
    halves = halves >> 2 * TIME_HIGH & 3
    # A wrap needs high parts from both halves of the range; else the first and the last will do.
    for i in range(len(words) if halves else 0):
        if words[i] >> 28 == TIME_HIGH:
            _note_high(survey, np.int64(words[i]) & 0xFFFFFFF, EVT2_HIGH_BITS, i)
            if halves != 3:
                break
    for i in range(len(words) - 1 if halves else -1, -1, -1):
        if words[i] >> 28 == TIME_HIGH:
            survey[LAST_HIGH] = words[i] & 0xFFFFFFF
            break


@njit(cache=True, nogil=True)
def decode_evt2(
    words: NDArray, state: NDArray, t: NDArray, x: NDArray, y: NDArray, p: NDArray
) -> None:
    events, highs = np.empty(_PIECE + 1, np.uint32), np.empty(_PIECE + 1, np.uint32)
    epoch, high = state[HIGH] >> 28, np.uint32(TIME_HIGH << 28 | state[HIGH] & 0xFFFFFFF)
    start = n = 0
    while start < len(words):
        # A piece ends where the high part enters the other half of its range, as at any wrap.
        other_half = np.uint32(high >> 27 ^ 1)
        length = np.int32(min(_PIECE, len(words) - start))
        stop = length
        for i in range(length):
            crosses = np.uint32(words[uint64(start + i)] >> 27) == other_half
            stop = min(stop, np.int32(i if crosses else length))
        if stop == 0:
            crossing = np.int64(words[start]) & 0xFFFFFFF
            epoch += next_high(np.int64(high) & 0xFFFFFFF, crossing, EVT2_HIGH_BITS) >> 28
            stop = np.int32(1)
        found = uint64(0)
        for i in range(stop):
            word = words[uint64(start + i)]
            high = word if word >> 28 == TIME_HIGH else high
            events[found], highs[found] = word, high
            found += uint64(word < np.uint32(2 << 28))
        count = min(np.int64(found), len(t) - n)
        for i in range(count):
            word, place = events[i], uint64(n + i)
            t[place] = epoch << 34 | np.int64(highs[i] & 0xFFFFFFF) << 6 | word >> 22 & 0x3F
            x[place], y[place], p[place] = word >> 11 & 0x7FF, word & 0x7FF, word >> 28
        start, n = start + stop, n + count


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
            x[n], y[n], p[n] = (word >> 43 & 0x7FF) + _lowest_one(mask), word >> 32 & 0x7FF, kind
            n += uint64(1)
            mask &= mask - 1


@njit(cache=True, nogil=True, inline="always")
def _evt3_mask(word: int) -> int:
    """One bit for each event in a word."""
    kind = np.uint16(word >> 12)
    mask = np.uint16(word & 0xFFF if kind == EVT3_VECTOR_12 else kind == EVT3_EVENT)
    return np.uint16(word & 0xFF if kind == EVT3_VECTOR_8 else mask)  # type: ignore[return-value]


@njit(cache=True, nogil=True, inline="always")
def _evt3_advance(kind: int) -> int:
    return 12 if kind == EVT3_VECTOR_12 else 8 if kind == EVT3_VECTOR_8 else 0


@njit(cache=True, nogil=True, inline="always")
def _evt3_same_high(words: NDArray, start: int, high: int) -> int:
    """How many words from `start`, up to a piece, leave the high part as it is."""
    length = np.int16(min(_PIECE, len(words) - start))
    stop, same = length, np.uint16(TIME_HIGH << 12 | high & 0xFFF)
    for i in range(length):
        moves = np.uint16((words[uint64(start + i)] ^ same) - 1) < 0xFFF
        stop = min(stop, np.int16(i if moves else length))
    return np.int64(stop)  # type: ignore[return-value]


@njit(cache=True, nogil=True)
def survey_evt3(words: NDArray, survey: NDArray) -> None:
    for start in range(0, len(words), _PIECE):
        events = kinds = np.uint16(0)
        for i in range(min(_PIECE, len(words) - start)):
            word = words[uint64(start + i)]
            events = np.uint16(events + _ones(_evt3_mask(word)))
            kinds = np.uint16(kinds | 1 << (word >> 12))
        survey[COUNT] += events
        survey[TYPES] |= kinds
    place = 0 if survey[TYPES] >> TIME_HIGH & 1 else len(words)
    while place < len(words):
        if words[place] >> 12 == TIME_HIGH:
            _note_high(survey, np.int64(words[place]) & 0xFFF, EVT3_HIGH_BITS, place)
        place += 1
        if survey[FIRST_HIGH] >= 0:
            place += _evt3_same_high(words, place, survey[LAST_HIGH])


@njit(cache=True, nogil=True)
def carry_evt3(words: NDArray, survey: NDArray, state: NDArray) -> None:
    """Move all of the state but HIGH past these words, by looking back from their end."""
    changed_at = survey[CHANGED_AT]
    if changed_at < 0 and survey[FIRST_HIGH] >= 0 and survey[FIRST_HIGH] != state[HIGH] & 0xFFF:
        changed_at = 0
        while changed_at < len(words) and words[changed_at] >> 12 != TIME_HIGH:
            changed_at += 1
    if changed_at >= 0:
        state[LOW] = 0
    sought = survey[TYPES] & (1 << EVT3_ROW | 1 << EVT3_LOW | 1 << EVT3_BASE)
    if survey[TYPES] & (1 << EVT3_VECTOR_12 | 1 << EVT3_VECTOR_8):
        sought |= 1 << EVT3_BASE
    advance, i = 0, len(words)
    while sought and i:
        i -= 1
        word = np.int64(words[i])
        kind = word >> 12
        advance += _evt3_advance(kind) if sought >> EVT3_BASE & 1 else 0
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
    keep, add = np.empty(_PIECE, np.int64), np.empty(_PIECE, np.int64)
    records, spread = np.empty(_PIECE + 1, np.int64), np.empty(12 * _PIECE, np.int64)
    high = state[HIGH]
    packed = state[BASE] | state[POLARITY] << _POLARITY | state[ROW] << _ROW | state[LOW] << _LOW
    start = n = 0
    while start < len(words):
        length = _evt3_same_high(words, start, high)
        if length == 0:
            high = next_high(high, np.int64(words[start]) & 0xFFF, EVT3_HIGH_BITS)
            packed &= ~(0xFFF << _LOW)
            start += 1
            continue
        # Each word keeps some bits of the state and adds others.
        for i in range(length):
            word = np.int64(words[uint64(start + i)])
            kind = word >> 12
            clear = 0x7FF << _ROW if kind == EVT3_ROW else 0xFFF << _LOW if kind == EVT3_LOW else 0
            value = (word << _ROW if kind == EVT3_ROW else word << _LOW) & clear
            address = word & 0x7FF | (word >> 11 & 1) << _POLARITY
            emits = 1 << _HAS_EVENTS | word << _WORD if 0b110100 >> kind & 1 else 0
            keep[i] = _CARRIED ^ (_ADDRESS if kind == EVT3_BASE else clear)
            add[i] = (address if kind == EVT3_BASE else value) | emits | _evt3_advance(kind)
        found = uint64(0)
        for i in range(length):
            packed = (packed & keep[i]) + add[i]
            records[found] = packed
            found += uint64(packed >> _HAS_EVENTS)
        packed -= max((packed & 0xFFFF) - NO_BASE, 0)
        # A record becomes its first possible event, under the mask of those that there are.
        count, vectors = np.int64(found), 0
        for i in range(count):
            word = records[i] >> _WORD & 0xFFFF
            advance = _evt3_advance(word >> 12)
            address = word & 0x7FF | (word >> 11 & 1) << _POLARITY
            event = records[i] - advance if advance else records[i] & ~_ADDRESS | address
            records[i] = event & _CARRIED | np.int64(_evt3_mask(word)) << _WORD
            vectors |= advance
        if vectors:
            found = uint64(0)
            for i in range(count):
                mask = records[i] >> _WORD
                while mask:
                    spread[found] = records[i] + _lowest_one(mask)
                    found += uint64(1)
                    mask &= mask - 1
        count, events = min(np.int64(found), len(t) - n), spread if vectors else records
        for i in range(count):
            event, place = events[i], uint64(n + i)
            t[place] = high << 12 | event >> _LOW & 0xFFF
            x[place], y[place], p[place] = event, event >> _ROW & 0x7FF, event >> _POLARITY & 1
        start, n = start + length, n + count


@njit(cache=True, nogil=True)
def decode_dat(
    words: NDArray, state: NDArray, t: NDArray, x: NDArray, y: NDArray, p: NDArray
) -> None:
    """Wraps are so rare that this supposes none, and `unwrap_dat` follows where there may be."""
    epoch_us = state[HIGH] & -_DAT_WRAP
    for i in range(min(len(words), len(t))):
        word = np.int64(words[i])
        t[i] = epoch_us + (word & 0xFFFFFFFF)
        x[i], y[i], p[i] = word >> 32 & 0x3FFF, word >> 46 & 0x3FFF, word >> 60 != 0


@njit(cache=True, nogil=True)
def unwrap_dat(t: NDArray, last_us: int) -> None:
    for i in range(len(t)):
        time_us = next_high(last_us, t[i] & (_DAT_WRAP - 1), 32)
        # A small step back may cross the wrap that has just happened.
        if last_us >= _DAT_WRAP and time_us - last_us > _DAT_WRAP - 1_000_000:
            time_us -= _DAT_WRAP
        t[i] = last_us = time_us
