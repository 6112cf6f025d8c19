"""The requests that Meta takes. These limits are stated apart from the sender's, to check them."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from recado.messages.whatsapp import Choice, Content, Media, TemplateUse
from recado_cli.dev.sandbox.faults import Refused


def _text(most: int) -> Any:
    return Field(min_length=1, max_length=most)


class _Strict(BaseModel, extra="forbid"):
    pass


class _Text(_Strict):
    body: str = _text(4096)
    preview_url: bool = False


class _File(_Strict):
    link: str = Field(pattern=r"^(?i)https?://")


class _Captioned(_File):
    caption: Annotated[str, _text(1024)] | None = None


class _Document(_Captioned):
    filename: str | None = None


class _Carrier(_Strict):
    """Holds one object, under the name that `type` gives."""

    type: str
    image: _Captioned | None = None
    video: _Captioned | None = None
    document: _Document | None = None

    @property
    def held(self) -> Any:
        if self.type not in self.model_fields_set:
            raise Refused(100, f"The parameter {self.type} is required.")
        return getattr(self, self.type)

    @property
    def media(self) -> Media | None:
        if not isinstance(self.held, _File):
            return None
        return Media.model_validate({"kind": self.type, **dict(self.held)})


class _Parameter(_Carrier):
    text: str | None = None
    payload: str | None = None
    parameter_name: str | None = Field(default=None, pattern=r"^[a-z0-9_]+$")


class _Component(_Strict):
    type: Literal["header", "body", "button"]
    sub_type: Literal["url", "quick_reply"] | None = None
    index: str | None = Field(default=None, pattern=r"^[0-9]$")
    parameters: list[_Parameter] = Field(min_length=1)


class _Language(_Strict):
    code: str


class _Template(_Strict):
    name: str = _text(512)
    language: _Language
    components: list[_Component] = []


class _Reply(_Strict):
    id: str = _text(256)
    title: str = _text(20)


class _Button(_Strict):
    type: Literal["reply"]
    reply: _Reply


class _Row(_Strict):
    id: str = _text(200)
    title: str = _text(24)
    description: Annotated[str, _text(72)] | None = None


class _Section(_Strict):
    title: Annotated[str, _text(24)] | None = None
    rows: list[_Row] = Field(min_length=1)


class _Body(_Strict):
    text: str = _text(1024)


class _ButtonsAction(_Strict):
    buttons: list[_Button] = Field(min_length=1, max_length=3)


class _ListAction(_Strict):
    button: str = _text(20)
    sections: list[_Section] = Field(min_length=1, max_length=10)


class _Buttons(_Strict):
    type: Literal["button"]
    header: _Parameter | None = None
    body: _Body
    action: _ButtonsAction


class _List(_Strict):
    type: Literal["list"]
    body: _Body
    action: _ListAction


class Request(_Carrier):
    messaging_product: Literal["whatsapp"]
    recipient_type: Literal["individual"] = "individual"
    to: str | None = Field(default=None, pattern=r"^\+?[0-9 ()-]{7,25}$")
    recipient: str | None = None
    biz_opaque_callback_data: Annotated[str, _text(512)] | None = None
    text: _Text | None = None
    audio: _File | None = None
    sticker: _File | None = None
    template: _Template | None = None
    interactive: Annotated[_Buttons | _List, Field(discriminator="type")] | None = None


def read_request(body: bytes) -> tuple[Request, Content]:
    try:
        request = Request.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        raise Refused(100, f"Param {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    if not (request.to or request.recipient):
        raise Refused(100, "The parameter to is required.")
    return request, _content(request)


def _content(request: Request) -> Content:
    match held := request.held:
        case _Text():
            return Content(text=held.body)
        case _Template():
            return Content(template=_template(held), buttons=_quick_replies(held))
        case _Buttons():
            buttons = [button.reply.model_dump() for button in held.action.buttons]
            _distinct(buttons, "id")
            _distinct(buttons, "title")
            media = held.header and held.header.media
            return Content(text=held.body.text, media=media, buttons=buttons)
        case _List():
            sections = held.action.sections
            rows = [row.model_dump() for section in sections for row in section.rows]
            _distinct(rows, "id")
            if len(rows) > 10 or (len(sections) > 1 and not all(s.title for s in sections)):
                raise Refused(131009, "A list takes 10 rows, and several sections need titles.")
            return Content(text=held.body.text, menu=held.action.model_dump())
        case _File():
            return Content(text=getattr(held, "caption", None), media=request.media)
    raise Refused(131051, "Unsupported message type.")


def _template(template: _Template) -> TemplateUse:
    name, language = template.name, template.language.code
    if not re.fullmatch(r"[a-z0-9_]+ [a-z]{2,3}(_[A-Z]{2})?", f"{name} {language}"):
        raise Refused(132001, f"template name ({name}) does not exist in {language}")
    parts = {each.sub_type or each.type: each.parameters for each in template.components}
    for parameter in (p for each in template.components for p in each.parameters):
        if parameter.held == "":
            raise Refused(131008, "Parameter of type text is missing text value")
        if re.search(r"[\n\t]| {5}", parameter.text or ""):
            raise Refused(132018, "Param text cannot have new-line/tab characters or 5 spaces")
    body = parts.get("body", [])
    texts = [parameter.text or "" for parameter in body]
    if sum(map(len, texts)) > 1024:
        raise Refused(132005, "Translated text too long")
    named = {p.parameter_name: p.text for p in body if p.parameter_name}
    if named and len(named) != len(body):
        raise Refused(132012, "Parameters are all named, each once, or all positional")
    header, button = (parts[part][0] if part in parts else None for part in ("header", "url"))
    return TemplateUse(
        name=name,
        language=language,
        params=named or texts,
        header=header and (header.media or header.text),
        url_button=button and button.text,
    )


def _quick_replies(template: _Template) -> list[Choice]:
    """Their titles are in the template, which only Meta has, so the payloads stand in."""
    buttons = [each for each in template.components if each.type == "button"]
    _distinct([{"index": each.index or ""} for each in buttons], "index")
    payloads = [each.parameters[0].payload for each in buttons if each.sub_type == "quick_reply"]
    if not all(payloads):
        raise Refused(132018, "A quick reply's parameter must be of type payload")
    return [Choice(id=payload, title=payload) for payload in payloads if payload]


def _distinct(choices: list[dict[str, str]], field: str) -> None:
    if len({choice[field] for choice in choices}) < len(choices):
        raise Refused(131009, f"Duplicate {field}")
