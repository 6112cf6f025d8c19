"""A message that has waited goes to the recipient's newest phone number, in their newest zone."""

from recado.messages.addresses import Recipient
from recado.messages.text import BadInput
from recado.messages.whatsapp import Send
from recado.render.locales import known_timezone
from recado.rules.directory import Directory
from recado.rules.outcomes import Failed
from recado.rules.phones import PhoneDefaults
from recado.rules.sends import address_of


def brought_up_to_date(send: Send, directory: Directory, app: PhoneDefaults) -> Send | Failed:
    if send.recipient_id not in directory.details or send.as_of is None:
        return send
    given = {name: value for name, value in send.given.items() if value}
    person = directory.complete(Recipient(send.recipient_id, given), send.as_of).details
    if "phone" not in person:
        return Failed("no phone number is known for this recipient", "no_address")
    try:
        to = send.to if person["phone"] == send.to else address_of(person, app)
    except BadInput as error:
        return Failed(str(error), "bad_address")
    hours = send.quiet_hours
    if hours and (zone := known_timezone(person.get("timezone", ""))):
        hours = hours[0], hours[1], zone
    return send.model_copy(update={"to": to, "quiet_hours": hours})
