"""WhatsApp through Meta's Cloud API."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from pydantic_core import to_json

from recado.messages.whatsapp import Choice, Content, Media, Party, Provider, TemplateUse
from recado_whatsapp.providers.sender import Accepted, Refused, international, unset
from recado_whatsapp.settings import Settings

Json = dict[str, Any]

_NO_SUCH_NUMBER = 33


class Meta:
    name: Provider = "meta"

    def __init__(self, settings: Settings) -> None:
        token = settings.meta_token.get_secret_value() if settings.meta_token else ""
        number = settings.meta_phone_number_id
        root = str(settings.meta_url).rstrip("/")
        self.url = f"{root}/{settings.meta_version}/{number}/messages"
        self.headers: Mapping[str, str] = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
        }
        self.secrets: Sequence[str] = [token]
        self.missing: Sequence[str] = unset(meta_token=token, meta_phone_number_id=number)

    def request(
        self, message_id: str, to: Party, content: Content, expires_in: timedelta | None
    ) -> bytes:
        return to_json(
            {
                "messaging_product": "whatsapp",
                "recipient_type": "individual",
                **({"to": international(to.phone)} if to.phone else {"recipient": to.user_id}),
                "biz_opaque_callback_data": message_id,
                **_message(content),
            }
        )

    def read(self, reply: Any, to: Party) -> Accepted | Refused:
        if error := reply.get("error"):
            # A wrong phone number id comes as a bad parameter, which would fail every message.
            wrong_id = error.get("error_subcode") == _NO_SUCH_NUMBER
            details = error.get("error_data")
            words = isinstance(details, dict) and details.get("details")
            code = _NO_SUCH_NUMBER if wrong_id else int(error["code"])
            return Refused(code, str(words or error.get("message", "")))
        contact = (reply.get("contacts") or [{}])[0]
        party = Party(
            phone=international(contact["wa_id"]) if contact.get("wa_id") else to.phone,
            user_id=contact.get("user_id") or to.user_id,
        )
        return Accepted(str(reply["messages"][0]["id"]), party)


def _message(content: Content) -> Json:
    if content.template:
        return _typed("template", _template(content.template, content.buttons))
    if content.buttons or content.menu:
        return _typed("interactive", _interactive(content))
    if content.media:
        return _media(content.media, content.text)
    return _typed("text", {"body": content.text})


def _interactive(content: Content) -> Json:
    body = {"text": content.text}
    if content.menu:
        sections = [
            _present(title=section.title, rows=[_present(**dict(row)) for row in section.rows])
            for section in content.menu.sections
        ]
        action = {"button": content.menu.button, "sections": sections}
        return {"type": "list", "body": body, "action": action}
    buttons = [_typed("reply", {"id": b.id, "title": b.title}) for b in content.buttons]
    header = content.media and _media(content.media)
    return _present(type="button", header=header, body=body, action={"buttons": buttons})


def _template(template: TemplateUse, buttons: Sequence[Choice]) -> Json:
    header, params = template.header, template.params
    components: list[Json] = []
    if header:
        parameter = _media(header) if isinstance(header, Media) else _typed("text", header)
        components.append({"type": "header", "parameters": [parameter]})
    if params:
        parameters = (
            [_typed("text", text) | {"parameter_name": name} for name, text in params.items()]
            if isinstance(params, dict)
            else [_typed("text", text) for text in params]
        )
        components.append({"type": "body", "parameters": parameters})
    values = [("url", _typed("text", template.url_button))] if template.url_button else []
    values += [("quick_reply", _typed("payload", button.id)) for button in buttons]
    components += [
        {"type": "button", "sub_type": kind, "index": str(index), "parameters": [value]}
        for index, (kind, value) in enumerate(values)
    ]
    return _present(name=template.name, language={"code": template.language}, components=components)


def _media(media: Media, caption: str | None = None) -> Json:
    filename = media.filename if media.kind == "document" else None
    return _typed(media.kind, _present(link=media.link, caption=caption, filename=filename))


def _typed(kind: str, value: object) -> Json:
    return {"type": kind, kind: value}


def _present(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}
