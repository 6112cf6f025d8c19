"""Whom an SMTP server's refusal is about. Providers reuse codes, so their words count too."""

import re
from dataclasses import dataclass
from typing import Literal

from recado_notifier.rules.bounces import mailbox_is_gone

About = Literal["account", "speed", "sandbox", "mail", "mailbox", "unclear"]


@dataclass(frozen=True, slots=True)
class Reading:
    about: About
    """`mailbox` is one that doesn't exist; `sandbox`, a recipient that a trial account bars."""
    advice: str = ""


SENDER = Reading("account", "see that the server lets this login send as `mail_from`")
_ACCOUNT = Reading("account", "see the state of the account with the mail provider")
_QUOTA = Reading("account", "the account has reached its sending limit: wait, or have it raised")
_LOGIN = Reading("account", "check the login in RECADO_SMTP_URL, and that it may send from here")
_EHLO = Reading("account", "set RECADO_SMTP_EHLO_NAME to a name that the server accepts")
_SPEED = Reading("speed", "lower ?rate= in RECADO_SMTP_URL, or RECADO_SMTP_CONNECTIONS")
_SANDBOX = Reading("sandbox", "the account may write only to recipients that it has verified")
_MAIL = Reading("mail")

# SES has the same words for the sender and, in its sandbox, for a recipient.
_IDENTITY = re.compile(r"address is not verified|not authorized to perform", re.IGNORECASE)
# The first that matches wins.
_KNOWN = [
    (re.compile(pattern, re.IGNORECASE), reading)
    for pattern, reading in [
        (r"authorized recipients", _SANDBOX),  # Mailgun, even with a 421.
        (r"gr[ae]y-?list|receiving e?mail|receive limit|recipient thread limit", _MAIL),
        (r" 5\.4\.5 |\b(daily|hourly|monthly)\b.{0,30}\b(quota|limit)|credits exceeded", _QUOTA),
        (r"SubmissionQuotaExceeded| 5\.1\.90 | 5\.7\.23[23] ", _QUOTA),  # Microsoft.
        (r"SendAsDenied| 5\.2\.252 | 5\.7\.60 |verified sender identity", SENDER),
        (r"sender address rejected|sender verify failed| 5\.1\.7 ", SENDER),
        (r"Submission\.Exception:(OutboundSpam|QuotaExceeded)", _ACCOUNT),
        (r" 5\.2\.25\d | 5\.1\.8 | 5\.7\.(705|708|750) ", _ACCOUNT),
        (r"sending (is )?(paused|suspended)|\bdomain .{0,80}is not allowed to send", _ACCOUNT),
        (r"\byour account\b", _ACCOUNT),
        (r"throttl|rate (limit|exceeded)|too much mail|peak smtp relay limit", _SPEED),
        (r"concurrent (smtp )?connections|too (many|frequent) (connect|messages)", _SPEED),
        (r"sending (quota|limit)", _QUOTA),
        (r"helo command rejected|\b(invalid|bad) (helo|ehlo)|\(EHLO\)", _EHLO),
        (r"^53[0458] |authentication (is )?(required|failed)|client host rejected", _LOGIN),
        (r"relay(ing)? (access )?(is )?(denied|prohibited|not (permitted|allowed))", _LOGIN),
        (r"(unable to|not permitted to|not allowed to|do not|don't) relay", _LOGIN),
        (r"^421 ", Reading("account")),
    ]
]
_ONE_MAIL = re.compile(
    r" [45]\.(1\.[1-6]|2\.[1-4]|3\.4|6\.\d+) |mailbox (is )?full|over quota|too (big|large)",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"(?<!\S)\S+@\S+")
_UNSPECIFIC_ACCOUNT = re.compile(r"^\d+ (?!5\.[12]\.[1-9]).*\baccount\b", re.IGNORECASE)


def read_refusal(reply: str, sender: str, recipient: str) -> Reading:
    """`reply` is the code and the text, on one line."""
    if _IDENTITY.search(reply):
        return _SANDBOX if _names(reply, recipient) and not _names(reply, sender) else SENDER
    # A quoted address may hold any word.
    words = _ADDRESS.sub("", reply) + " "
    for pattern, reading in _KNOWN:
        if pattern.search(words):
            return reading
    if _UNSPECIFIC_ACCOUNT.search(words):  # "Account disabled" may be theirs or ours.
        return Reading("unclear")
    if mailbox_is_gone(words):
        return Reading("mailbox")
    return _MAIL if _ONE_MAIL.search(words) else Reading("unclear")


def _names(reply: str, address: str) -> bool:
    whole = rf"(?<![\w.+-]){re.escape(address)}(?![\w-]|\.\w)"
    return re.search(whole, reply, re.IGNORECASE) is not None
