"""Reading Kafka's records with a bound on their decoded size.

aiokafka bounds only the bytes on the wire, decompresses each producer's batch whole, and returns
all that it has fetched. A megabyte of zstd can hold gigabytes, so two of its classes are replaced.
"""

import gzip
import io
import struct
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import IO, Any

import lz4.frame
import zstandard
from aiokafka import AIOKafkaConsumer
from aiokafka.codec import snappy_decode
from aiokafka.consumer import fetcher
from aiokafka.record.default_records import DefaultRecordBase, DefaultRecordBatch
from aiokafka.record.memory_records import _MemoryRecordsPy
from aiokafka.record.util import decode_varint

from recado.runtime.lenient import LenientBatch

MOST_FETCHED_BYTES = 2_000_000
"""A fetch ends with the record that reaches this."""
MOST_RECORD_BYTES = 2_000_000
"""Of a compressed record that is larger, only the start of the value is kept."""

_BYTES_PER_RECORD = 100
_START_BYTES = 2000
# A batch of up to this size is decoded in one piece, and a larger one record by record.
_PIECE_BYTES = 1 << 20

_HEADER = DefaultRecordBase.HEADER_STRUCT
_MAGIC_AT = 16
_CODEC_AT = DefaultRecordBase.ATTRIBUTES_OFFSET + 1
_COUNT = struct.Struct(">i")


def _zstd_stream(data: bytes) -> Any:
    return zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)


_STREAMS: dict[int, Callable[[bytes], Any]] = {
    DefaultRecordBase.CODEC_GZIP: lambda data: gzip.GzipFile(fileobj=io.BytesIO(data)),
    DefaultRecordBase.CODEC_LZ4: lambda data: lz4.frame.open(io.BytesIO(data)),
    DefaultRecordBase.CODEC_ZSTD: _zstd_stream,
    # Snappy can't expand more than about twenty times.
    DefaultRecordBase.CODEC_SNAPPY: lambda data: io.BytesIO(snappy_decode(data)),
}
# No batch of up to so many bytes can pass `MOST_RECORD_BYTES`, so it takes aiokafka's faster way.
_HARMLESS = {
    DefaultRecordBase.CODEC_GZIP: MOST_RECORD_BYTES // 1032,
    DefaultRecordBase.CODEC_LZ4: MOST_RECORD_BYTES // 255,
    DefaultRecordBase.CODEC_SNAPPY: MOST_RECORD_BYTES // 22,
}


class CutValue(bytes):
    """The start of the value of a record that was too large to decode."""

    record_size: int


@dataclass(slots=True)
class _Room:
    left: int = MOST_FETCHED_BYTES


_room: ContextVar[_Room] = ContextVar("room")


async def fetch(consumer: AIOKafkaConsumer, *partitions: Any, **options: Any) -> dict[Any, Any]:
    """`getmany`, leaving for the next call whatever is past `MOST_FETCHED_BYTES`."""
    token = _room.set(_Room())
    try:
        return dict(await consumer.getmany(*partitions, **options))
    finally:
        _room.reset(token)


class _FetchResult(fetcher.FetchResult):  # type: ignore[misc]
    _partition_records: Any

    def getall(self, max_records: int | None = None) -> Any:
        if (room := _room.get(None)) is None:
            return super().getall(max_records)
        if not self.check_assignment(self._topic_partition) or room.left <= 0:
            return []
        records = []
        for record in self._partition_records:
            records.append(record)
            size = _BYTES_PER_RECORD + record.serialized_key_size + record.serialized_value_size
            for name, value in record.headers:
                size += len(name) + len(value or b"")
            room.left -= size
            if room.left <= 0 or len(records) == max_records:
                self._update_position()
                return records
        self._update_position()
        self._partition_records = None
        return records


class _Records(_MemoryRecordsPy):  # type: ignore[misc]
    plain_batch: Any = DefaultRecordBatch

    def next_batch(self) -> Any:
        raw = self._next_slice
        batch = super().next_batch()
        if batch is None or raw[_MAGIC_AT] < 2:
            return batch
        codec = raw[_CODEC_AT] & DefaultRecordBase.CODEC_MASK
        if codec in _STREAMS and len(raw) > _HARMLESS.get(codec, 0):
            return _CompressedBatch(batch, raw)
        return batch if self.plain_batch is DefaultRecordBatch else self.plain_batch(raw)


class _CompressedBatch:
    """Decompresses as it is iterated, and has aiokafka parse the pieces as plain batches."""

    def __init__(self, batch: Any, raw: memoryview) -> None:
        self._batch = batch
        self._raw = raw

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __iter__(self) -> Iterator[Any]:
        header, data = bytearray(self._raw[: _HEADER.size]), bytes(self._raw[_HEADER.size :])
        open_stream = _STREAMS[header[_CODEC_AT] & DefaultRecordBase.CODEC_MASK]
        header[_CODEC_AT] &= ~DefaultRecordBase.CODEC_MASK
        with open_stream(data) as stream:
            piece = stream.read(_PIECE_BYTES)
        if len(piece) < _PIECE_BYTES:
            yield from _Records.plain_batch(bytes(header) + piece)
            return
        del piece
        [count] = _COUNT.unpack(header[-_COUNT.size :])
        header_of_one = bytes(header[: -_COUNT.size]) + _COUNT.pack(1)
        with open_stream(data) as stream:
            for _ in range(count):
                written, size = _read_varint(stream)
                if size <= MOST_RECORD_BYTES:
                    yield from _Records.plain_batch(header_of_one + written + stream.read(size))
                else:
                    yield self._cut(stream, size)

    def _cut(self, stream: IO[bytes], size: int) -> "_CutRecord":
        start = bytearray(stream.read(_START_BYTES))
        for left in range(size - len(start), 0, -_PIECE_BYTES):
            stream.read(min(left, _PIECE_BYTES))
        time_delta, at = decode_varint(start, 1)
        offset_delta, at = decode_varint(start, at)
        key_size, at = decode_varint(start, at)
        at += max(key_size, 0)
        value = CutValue(start[decode_varint(start, at)[1] :] if at < _START_BYTES // 2 else b"")
        value.record_size = size
        batch = self._batch
        stamp = batch.max_timestamp if batch.timestamp_type else batch.first_timestamp + time_delta
        return _CutRecord(batch.base_offset + offset_delta, stamp, batch.timestamp_type, value)


@dataclass(slots=True)
class _CutRecord:
    offset: int
    timestamp: int
    timestamp_type: int
    value: CutValue
    key: None = None
    checksum: None = None
    headers: tuple[()] = ()


def _read_varint(stream: IO[bytes]) -> tuple[bytes, int]:
    """As it was written, and its value."""
    written = byte = stream.read(1)
    while byte[0] & 0x80:
        written += (byte := stream.read(1))
    return written, decode_varint(bytearray(written), 0)[0]


def bound_decoding() -> None:
    """For every consumer of this process."""
    fetcher.MemoryRecords = _Records
    fetcher.FetchResult = _FetchResult


def read_leniently() -> None:
    _Records.plain_batch = LenientBatch
