"""Reading past a header name that isn't UTF-8.

Brokers accept one, and aiokafka's compiled reader raises on it, which would stall the partition
for good. Its Python reader can be taught better, but is slower, so it is used only from then on.
"""

from typing import Any

from aiokafka.record.default_records import _DefaultRecordBatchPy


class _Bytes(bytes):
    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return _Bytes(item) if isinstance(index, slice) else item

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class LenientBatch(_DefaultRecordBatchPy):  # type: ignore[misc]
    _buffer: bytes

    def _maybe_uncompress(self) -> None:
        super()._maybe_uncompress()
        self._buffer = _Bytes(self._buffer)
