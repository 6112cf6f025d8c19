"""Wiring: the connections, the routes and the server."""

import gc
from importlib.metadata import version

import httpx
import structlog
from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from recado.rules.queues import META_WEBHOOKS
from recado.runtime.database import connect
from recado.runtime.health import Health
from recado.runtime.heartbeat import Heartbeat
from recado.runtime.http import serving, stop_signal
from recado.runtime.kafka import Publisher
from recado.runtime.readiness import Readiness
from recado.runtime.sampling import sampling
from recado.store.versions import Catalog
from recado_api import admin
from recado_api.auth.users import Users
from recado_api.console.app import with_console
from recado_api.dependencies import Context, admin_key, admin_key_first
from recado_api.errors import handle_errors
from recado_api.measuring import measured
from recado_api.public import events, inbox, preferences, unsubscribe, webhooks, widget
from recado_api.public.inbox_pages import Pages
from recado_api.public.live import routes as live
from recado_api.public.live.hub import Hub
from recado_api.replies import refusals
from recado_api.settings import Settings

log = structlog.get_logger()

_ADMIN = "/api/v1/admin"


async def run(settings: Settings) -> None:
    """Serve until SIGTERM. Events and webhooks are taken even while Postgres is away."""
    stopping = stop_signal()
    async with (
        connect(settings) as db,
        Publisher(settings) as publisher,
        httpx.AsyncClient() as http,
    ):
        hub, pages = Hub(settings, db), Pages(settings)
        context = Context(settings, db, publisher, Catalog())
        readiness = Readiness(settings, db, works_without_postgres=True)
        app = build(context, Users(settings, http), hub, pages, readiness)
        app = with_console(app, context)
        gc.freeze()
        async with pages.running(), serving(measured(app), settings), hub.running():
            await readiness.wait(stopping)
            heartbeat = Heartbeat("api", settings, db, Health(settings.stuck_after))
            if settings.meta_app_secret:
                heartbeat.serves.add(META_WEBHOOKS)
            async with heartbeat.beating(), sampling(settings, db):
                log.info("started")
                await stopping.wait()


def build(context: Context, users: Users, hub: Hub, pages: Pages, readiness: Readiness) -> ASGIApp:
    app = FastAPI(
        title="Recado",
        version=version("recado"),
        # Both pages would run scripts from a third party on this origin.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # `measured` does this. Left on, FastAPI looks for a provider at every request.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        generate_unique_id_function=lambda route: route.name,
        responses=refusals(
            {
                401: "The bearer token is missing or wrong.",
                422: "The request is invalid.",
                503: "A server that the route needs is away, or a setting is missing.",
            }
        ),
    )
    app.state.context = context
    app.state.users = users
    app.state.hub = hub
    app.state.pages = pages
    handle_errors(app)
    for router in (inbox.router, events.router, preferences.router):
        app.include_router(router, prefix="/api/v1")
    app.include_router(webhooks.router)
    app.include_router(unsubscribe.router)
    app.include_router(live.router)
    app.router.routes.append(widget.route)
    app.include_router(admin.router, prefix=_ADMIN, dependencies=[admin_key])
    app.add_middleware(admin_key_first, _ADMIN)
    app.router.routes.extend(Health(context.settings.stuck_after).routes(readiness))
    if not context.settings.cors_origins:
        return app
    # Around the whole app, so that a browser may read a 500 too.
    return CORSMiddleware(
        app,
        allow_origins=context.settings.cors_origins,
        allow_methods=["GET", "POST", "PUT", "PATCH", "DELETE"],
        allow_headers=["*"],
        # Laravel frontends set `withCredentials` on every request. No route in here reads a cookie.
        allow_credentials=True,
        max_age=7200,
    )
