"""Which language a text is in, so that its dates, numbers and footer are in that one too."""

import re

from recado.definitions.notifications import Notification, Wording
from recado.definitions.phone import Whatsapp
from recado.messages.whatsapp import Content
from recado.render.expressions import Scope, Template
from recado.render.locales import fallbacks, known_locale
from recado.render.mail.slots import JINJA

_WORD = re.compile(r"[^\W\d_]")
_CHOICE = re.compile(r"(if\b[^{}]{0,200}|\[\s*)recipient\.locale\b")
_TEXTS = frozenset({"title", "subject", "body", "template", "text"})


def in_language(scope: Scope, locale: str) -> Scope:
    """For a text written in this locale. A reader of its language keeps their own region."""
    language = fallbacks(locale)[-1:]
    if not language or language == fallbacks(scope.locale)[-1:]:
        return scope
    return Scope(scope.names, known_locale(locale) or locale, scope.timezone)


def text_scope(notification: Notification, channel: str, key: str, scope: Scope) -> Scope:
    """The recipient's scope, in the project's language where this key isn't translated for them."""
    own = notification.written_in
    if own is None or own == scope.locale or (fallback := in_language(scope, own)) is scope:
        return scope
    worded = notification.worded(scope.locale)
    translated = translated_keys(worded, channel)
    text: Template | None = getattr(getattr(worded, channel), key)
    if key in translated or (text and _translates_itself(text)):
        return scope
    return scope if translated & _TEXTS and not _has_words(text) else fallback


def step_content(message: Whatsapp, scope: Scope) -> Content:
    """A flow's message. It has no translations, so its words are in the project's language."""
    own = scope.names["app"]["locale"]
    text_in = in_language(scope, own) if _has_words(message.text) else scope
    language = message.language.text(scope) if message.language else own
    return message.content(text_in, in_language(scope, language))


def translated_keys(worded: Wording | Notification, channel: str) -> frozenset[str]:
    return (
        worded.translated.get(channel, frozenset()) if isinstance(worded, Wording) else frozenset()
    )


def _has_words(text: Template | None) -> bool:
    return text is not None and bool(_WORD.search(JINJA.sub("", text.source)))


def _translates_itself(text: Template) -> bool:
    """It chooses its words by the recipient's locale, rather than only putting that in a link."""
    return bool(_CHOICE.search(text.source))
