"""The metadata that all tables join, and the kinds of column that recur."""

from typing import Any

from sqlalchemy import Column, DateTime, MetaData, Text, Uuid, func

metadata = MetaData()


def uuid(name: str, **options: Any) -> Column[str]:
    return Column(name, Uuid(as_uuid=False), **options)


def required(name: str, kind: Any = Text, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def moment(name: str, *, nullable: bool = True) -> Column[Any]:
    return Column(name, DateTime(timezone=True), nullable=nullable)


def written_at(name: str) -> Column[Any]:
    return required(name, DateTime(timezone=True), server_default=func.clock_timestamp())


def began_at(name: str) -> Column[Any]:
    """When the transaction that wrote the row began."""
    return required(name, DateTime(timezone=True), server_default=func.now())
