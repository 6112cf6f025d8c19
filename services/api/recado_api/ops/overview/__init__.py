"""How the installation is doing: its queues, replicas and failures, and what to make of them."""

from recado_api.ops.overview.findings import findings
from recado_api.ops.overview.model import Finding, Overview, Point, Queue, Replica, State
from recado_api.ops.overview.reading import overview

__all__ = ["Finding", "Overview", "Point", "Queue", "Replica", "State", "findings", "overview"]
