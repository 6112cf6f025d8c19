"""SMS and WhatsApp through Twilio's Messages API."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

from recado.messages.text import BadInput, dump_json
from recado.messages.whatsapp import Channel, Content, Party, Provider, TemplateUse
from recado.rules.phone_content import is_content_sid, plain_text
from recado_whatsapp.providers.sender import Accepted, Refused, international, unset
from recado_whatsapp.settings import Settings

# Unless the fragment asks, Twilio drops a status that the api answered with a 5xx.
_RETRIES = "#rc=5&rp=ct,rt,5xx"
# The longest is also Twilio's default. It advises against five seconds or less.
_SHORTEST_VALIDITY, _LONGEST_VALIDITY = 6, 36000


class Twilio:
    name: Provider = "twilio"

    def __init__(self, settings: Settings, channel: Channel) -> None:
        account, secret = settings.twilio_account_sid, settings.twilio_auth_token
        token = secret.get_secret_value() if secret else ""
        basic = b64encode(f"{account}:{token}".encode()).decode()
        root = str(settings.twilio_url).rstrip("/")
        self._sender: str = getattr(settings, f"twilio_{channel}_from") or ""
        self._scheme = "whatsapp:" if channel == "whatsapp" else ""
        self._webhook = settings.twilio_webhook
        self.url = f"{root}/2010-04-01/Accounts/{account}/Messages.json"
        self.headers: Mapping[str, str] = {
            "Authorization": f"Basic {basic}",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        self.secrets: Sequence[str] = [basic, token]
        self.missing: Sequence[str] = unset(
            twilio_account_sid=account,
            twilio_auth_token=token,
            **{f"twilio_{channel}_from": self._sender},
            public_url=self._webhook,  # Without it, no status or reply arrives, and so no STOP.
        )

    def request(
        self, message_id: str, to: Party, content: Content, expires_in: timedelta | None
    ) -> bytes:
        form = {"To": f"{self._scheme}{international(to.phone) if to.phone else to.user_id}"}
        if re.fullmatch("MG[0-9a-f]{32}", self._sender):
            form["MessagingServiceSid"] = self._sender
        else:
            form["From"] = self._scheme + self._sender
        form["StatusCallback"] = f"{self._webhook}?m={message_id}{_RETRIES}"
        if expires_in is not None and (left := int(expires_in.total_seconds())) < _LONGEST_VALIDITY:
            form["ValidityPeriod"] = str(max(left, _SHORTEST_VALIDITY))
        form |= _template(content.template) if content.template else _free_form(content)
        return urlencode(form).encode()

    def read(self, reply: Any, to: Party) -> Accepted | Refused:
        if "sid" not in reply:
            return Refused(int(reply["code"]), str(reply.get("message") or reply.get("detail")))
        if reply.get("error_code"):
            return Refused(int(reply["error_code"]), str(reply.get("error_message")))
        address = str(reply.get("to")).removeprefix("whatsapp:")
        phone = address if address.startswith("+") else to.phone
        return Accepted(str(reply["sid"]), Party(phone=phone, user_id=to.user_id))


def _free_form(content: Content) -> dict[str, str]:
    """Twilio has buttons and lists only in templates, so here they become numbered lines."""
    form = {"Body": plain_text(content)} if content.text else {}
    return form | ({"MediaUrl": content.media.link} if content.media else {})


def _template(template: TemplateUse) -> dict[str, str]:
    if not is_content_sid(template.name):
        raise BadInput(f"Twilio names a template by its ContentSid (HX…), not {template.name!r}")
    if template.header or template.url_button:
        raise BadInput("Twilio takes a template's header and button values among its `params`")
    params = template.params
    variables = params if isinstance(params, dict) else dict(enumerate(params, 1))
    form = {"ContentSid": template.name}
    return form | ({"ContentVariables": dump_json(variables)} if variables else {})
