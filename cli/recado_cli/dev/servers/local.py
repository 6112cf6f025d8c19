"""What a server that runs as a local process does, whichever it is."""

from abc import ABC, abstractmethod
from typing import Self

from recado_cli.dev.processes import Process


class LocalServer(ABC):
    """It can be started again on the same ports and data."""

    process: Process | None = None

    @abstractmethod
    def start(self) -> None:
        """Return once it answers."""

    @abstractmethod
    def crash(self) -> None:
        """End at once, so that the next start has to recover."""

    def stop(self) -> None:
        if self.process:
            self.process.stop()

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.crash()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
