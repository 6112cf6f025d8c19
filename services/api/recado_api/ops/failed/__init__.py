"""The failed list: bad records, deliveries, runs and jobs."""

from recado_api.ops.failed.actions import Forgotten, Retried, flush, forget, retry
from recado_api.ops.failed.prospects import Concern
from recado_api.ops.failed.reading import Detail, Group, Page, Summary, groups, page, show
from recado_api.ops.failed.selection import Filter

__all__ = [
    "Concern",
    "Detail",
    "Filter",
    "Forgotten",
    "Group",
    "Page",
    "Retried",
    "Summary",
    "flush",
    "forget",
    "groups",
    "page",
    "retry",
    "show",
]
