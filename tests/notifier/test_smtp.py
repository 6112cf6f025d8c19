import asyncio

import pytest

from recado.rules.outcomes import Done, Down, Failed, Retry, Unknown
from recado_notifier.channels.smtp import SmtpPool
from recado_notifier.channels.smtp_url import parse_smtp_url
from tests.support.smtp import FakeSmtp, letter

LOGIN = ("avisos@example.com", "s3cr/t:@ñ#%")


@pytest.fixture
def server():
    with FakeSmtp() as server:
        yield server


@pytest.fixture
async def pool(server):
    async with SmtpPool(server.url) as pool:
        yield pool


async def send_once(url, ca_file=None, **changes):
    async with SmtpPool(url, ca_file) as pool:
        return await pool.send(letter(**changes))


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


async def test_letters_arrive_over_one_kept_connection(server, pool):
    for number in (1, 2):
        assert await pool.send(letter()) == Done(f"250 2.0.0 Ok: queued as {number}")
    mail = server.mails[0]
    assert (mail.envelope_from, mail.envelope_to) == ("avisos@example.com", ["ana@example.com"])
    assert (mail["Subject"], mail.text) == (letter().subject, letter().text)
    assert server.connections == 1


async def test_a_slow_mail_holds_up_no_other(server, pool):
    held = server.hold(to="lenta@example.com")
    slow = asyncio.create_task(pool.send(letter(recipient="lenta@example.com")))
    await until(lambda: held.hits)
    assert isinstance(await pool.send(letter()), Done)
    assert not slow.done()
    held.release()
    assert isinstance(await slow, Done)


@pytest.mark.parametrize(
    ("stage", "reply", "kind", "cause"),
    [
        ("mail", "550 5.7.1 Sender unknown", Down, None),
        ("mail", "450 4.7.1 Too much mail", Down, None),
        ("rcpt", "421 4.3.2 Shutting down", Down, None),
        ("rcpt", "454 4.7.1 <ana@example.com>: Relay access denied", Down, None),
        ("rcpt", "550 5.7.1 Unable to relay", Down, None),
        ("rcpt", "553 5.7.1 Sender address rejected: not owned by user", Down, None),
        ("rcpt", "450 4.2.0 Greylisted", Retry, None),
        ("rcpt", "552 5.5.3 Too many recipients", Retry, None),
        ("rcpt", "550 5.1.1 User unknown in relay recipient table", Failed, "address_refused"),
        ("data", "451 4.3.0 Queue file error", Retry, None),
        ("dot", "421 4.3.2 Shutting down", Down, None),
        ("dot", "451 4.7.1 Try later", Retry, None),
        ("dot", "552 5.3.4 Message too big", Failed, "refused"),
    ],
)
async def test_a_refusal_is_read_by_its_stage_and_code(server, pool, stage, reply, kind, cause):
    server.refuse(reply, at=stage, times=1)
    outcome = await pool.send(letter())
    assert (type(outcome), getattr(outcome, "cause", None)) == (kind, cause)
    assert reply in outcome.reason
    assert isinstance(await pool.send(letter()), Done)
    assert len(server.mails) == 1


async def test_a_reply_with_a_nul_can_be_stored(server, pool):
    server.refuse("550 no\0body")
    assert (await pool.send(letter())).reason.endswith("550 no\ufffdbody")


@pytest.mark.parametrize("stage", ["mail", "rcpt", "data"])
async def test_a_kept_connection_that_ends_before_the_message_costs_nothing(server, pool, stage):
    await pool.send(letter())
    server.drop(at=stage, times=1)
    assert isinstance(await pool.send(letter()), Done)
    server.refuse("421 4.4.2 Timeout exceeded", at=stage, times=1)
    assert isinstance(await pool.send(letter()), Done)
    assert (len(server.mails), server.connections) == (3, 3)


async def test_a_stopped_server_is_down_until_it_is_back(server, pool):
    await pool.send(letter())
    server.stop()
    outcome = await pool.send(letter())
    assert isinstance(outcome, Down)
    assert f"127.0.0.1:{server.port}" in outcome.reason
    server.start()
    assert isinstance(await pool.send(letter()), Done)


async def test_a_break_after_the_dot_is_unknown_and_not_resent(server, pool):
    await pool.send(letter())
    server.drop()
    assert isinstance(await pool.send(letter()), Unknown)
    assert len(server.mails) == 2


async def test_silence_after_the_dot_is_unknown(server):
    server.hold()
    async with SmtpPool(server.url, final_timeout=0.05) as pool:
        assert isinstance(await pool.send(letter()), Unknown)


async def test_a_cancelled_send_leaves_no_reply_for_the_next(server, pool):
    held = server.hold(times=1)
    sending = asyncio.create_task(pool.send(letter()))
    await until(lambda: held.hits)
    sending.cancel()
    await asyncio.wait([sending])
    held.release()
    assert await pool.send(letter()) == Done("250 2.0.0 Ok: queued as 2")


async def test_a_bad_address_fails_without_a_connection(server, pool):
    assert (await pool.send(letter(recipient="ana"))).cause == "bad_address"
    assert server.connections == 0


async def test_only_a_non_ascii_local_part_needs_smtputf8(server, pool):
    await pool.send(letter(recipient="josé@example.com"))
    assert server.mails_to("josé@example.com")
    with FakeSmtp(smtputf8=False) as old:
        assert (await send_once(old.url, recipient="josé@example.com")).cause == "address_refused"
        await send_once(old.url, recipient="ana@ñu.example")
        assert [mail.envelope_to for mail in old.mails] == [["ana@xn--u-qga.example"]]


@pytest.mark.parametrize("tls", ["starttls", "tls"])
async def test_mail_is_encrypted_and_goes_only_to_a_verified_server(tls):
    with FakeSmtp(tls=tls, auth=LOGIN) as server:
        untrusted = await send_once(server.url)
        misnamed = await send_once(server.url.replace("127.0.0.1", "localhost"), server.ca_file)
        for outcome in (untrusted, misnamed):
            assert isinstance(outcome, Down)
            assert "certificate verify failed" in outcome.reason
        assert isinstance(await send_once(server.url, server.ca_file), Done)
        assert [mail.encrypted for mail in server.mails] == [True]


async def test_starttls_can_be_required_or_turned_off(server):
    assert "STARTTLS" in (await send_once(f"{server.url}?starttls=required")).reason
    with FakeSmtp(tls="starttls") as offering:
        await send_once(f"{offering.url}?starttls=never")
        assert [mail.encrypted for mail in offering.mails] == [False]


async def test_a_refused_login_is_down_and_its_reason_hides_the_password():
    with FakeSmtp(auth=LOGIN) as server:
        # This password is a word of the server's reply, as if it had been echoed.
        outcome = await send_once(f"smtp://ana:credentials@127.0.0.1:{server.port}")
    assert isinstance(outcome, Down)
    assert "535 5.7.8 Authentication *** invalid (check the login" in outcome.reason


@pytest.mark.parametrize(
    ("url", "port", "starttls"),
    [
        ("smtp://mail.example.com", 25, None),
        ("smtp://ana:x@mail.example.com:587/", 587, True),
        ("smtp://ana:x@mail.example.com?starttls=never", 25, False),
        ("smtp://ana:x@[::1]:1025", 1025, None),
        ("smtps://ana:x@mail.example.com", 465, False),
    ],
)
def test_credentials_leave_the_machine_encrypted_unless_told_otherwise(url, port, starttls):
    server = parse_smtp_url(url)
    assert (server.port, server.starttls) == (port, starttls)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("ana:hunter2@mail.example.com", "must start with"),
        ("smtp://ana:hunter2/x@mail.example.com", "percent-encode"),
        ("smtp://ana:12#hunter2@mail.example.com", "percent-encode"),
        ("smtp://ana:hunter2@", "needs a host"),
        ("smtp://ana:hunter2@mail.example.com?tls=1", "only options"),
        ("smtps://ana:hunter2@mail.example.com?starttls=never", "takes no"),
        *(
            (f"smtp://ana:hunter2@mail.example.com?rate={rate}", "mails a second")
            for rate in ("", "0", "-1", "nan", "inf", "14/s")
        ),
        ("smtp://ana:hunter2@mail.example.com?rate=1&rate=2", "only options"),
        ("smtp://hunter2@mail.example.com", "both"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(url, cause):
    with pytest.raises(ValueError, match=cause) as raised:
        parse_smtp_url(url)
    assert "hunter2" not in str(raised.value)


async def test_connections_opened_together_look_up_our_name_once(server, pool, monkeypatch):
    lookups = []
    monkeypatch.setattr("socket.getfqdn", lambda: lookups.append(1) or "recado.example.com")
    outcomes = await asyncio.gather(*(pool.send(letter()) for _ in range(5)))
    assert {type(outcome) for outcome in outcomes} == {Done}
    assert (server.connections, len(lookups)) == (5, 1)


@pytest.mark.parametrize(
    ("own", "sender", "given"),
    [
        ("envios.example.org", "avisos@example.com", "envios.example.org"),
        ("localhost", "avisos@example.com", "example.com"),
        ("localhost.localdomain", "avisos@ñu.example", "xn--u-qga.example"),
        ("notifier-5d8f7-x2k", "avisos@example.com", "example.com"),
        ("notifier-0.recado.svc.cluster.local", "avisos@example.com", "example.com"),
        ("1.0.0.127.in-addr.arpa", "avisos@example.com", "example.com"),
        ("localhost", "no-reply@localhost", "[127.0.0.1]"),
    ],
)
async def test_the_ehlo_name_is_a_real_one(server, monkeypatch, own, sender, given):
    monkeypatch.setattr("socket.getfqdn", lambda: own)
    await send_once(server.url, sender=sender)
    assert server.mails[0].ehlo == given


async def test_a_non_ascii_reply_to_or_sender_goes_with_smtputf8_or_says_why_not(server, pool):
    await pool.send(letter(reply_to=("", "josé@example.com")))
    await pool.send(letter(sender="atención@example.com"))
    await pool.send(letter(reply_to=("José", "jose@ñu.example")))
    assert [mail.smtputf8 for mail in server.mails] == [True, True, False]
    with FakeSmtp(smtputf8=False) as old:
        failed = await send_once(old.url, reply_to=("", "josé@example.com"))
        down = await send_once(old.url, sender="atención@example.com")
    assert (type(failed), type(down), old.mails) == (Failed, Down, [])
    assert "`reply_to`" in failed.reason
    assert "`mail_from`" in down.reason


UNVERIFIED = (
    "554 Message rejected: Email address is not verified. "
    "The following identities failed the check in region US-EAST-1: "
)
DENIED = "554 Access denied: User `arn:aws:iam::1:user/a' is not authorized to perform ses:Send on "
SUBMISSION = "554 5.2.0 STOREDRV.Submission.Exception:"


@pytest.mark.parametrize("stage", ["rcpt", "data", "dot"])
@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (UNVERIFIED + "avisos@example.com", "mail_from"),
        (UNVERIFIED + "ana@example.com, Talento <avisos@example.com>", "mail_from"),
        (UNVERIFIED + "mariana@example.com", "mail_from"),
        (DENIED + "identity/example.com", "mail_from"),
        ("554 Message rejected: Sending paused for this account.", "account"),
        ("454 Throttling failure: Daily message quota exceeded", "sending limit"),
        ("550 5.4.5 Daily user sending limit exceeded.", "sending limit"),
        ("550 5.7.1 Daily SMTP relay limit exceeded for user.", "sending limit"),
        ("550 5.7.0 Mail relay denied [192.0.2.1]. Invalid credentials for relay", "login"),
        (SUBMISSION + "SubmissionQuotaExceededException", "sending limit"),
        (SUBMISSION + "SendAsDeniedException.MapiExceptionSendAsDenied", "mail_from"),
        (SUBMISSION + "OutboundSpamException", "account"),
        ("554 5.2.2 mailbox full; STOREDRV.Submission.Exception:QuotaExceededException", "account"),
        ("550 5.2.252 Sender throttled due to continuous send as denied errors.", "mail_from"),
        ("550 5.1.8 Access denied, bad outbound sender", "account"),
        ("550 The from address does not match a verified Sender Identity.", "mail_from"),
        ("451 Authentication failed: Maximum credits exceeded", "sending limit"),
        ("554 Your account is on probation and domains are limited to 100 / hour", "account"),
        ("550 Domain example.com is not allowed to send: activate it", "account"),
        ("550 Your account has been disabled", "account"),
    ],
)
async def test_a_refusal_of_our_account_is_an_outage_that_says_what_to_mend(
    server, pool, stage, reply, advice
):
    server.refuse(reply, at=stage)
    outcome = await pool.send(letter())
    assert (type(outcome), outcome.throttled) == (Down, False)
    assert advice in outcome.reason.partition(reply)[2]


@pytest.mark.parametrize(
    ("stage", "reply", "throttled"),
    [
        ("greeting", "554 5.7.1 No service for you", False),
        ("greeting", "421 Too many concurrent SMTP connections", True),
        ("ehlo", "421 4.7.0 Try again later, closing connection. (EHLO)", False),
        ("mail", "450 4.7.1 Error: too much mail from 192.0.2.1", True),
        ("rcpt", "450 4.2.1 Peak SMTP relay limit exceeded for customer.", True),
        ("dot", "454 Throttling failure: Maximum sending rate exceeded", True),
        ("dot", "432 4.3.2 Concurrent connections limit exceeded.", True),
    ],
)
async def test_throttling_is_told_from_an_outage(server, pool, stage, reply, throttled):
    server.refuse(reply, at=stage)
    outcome = await pool.send(letter())
    assert (type(outcome), outcome.throttled) == (Down, throttled)
    assert reply in outcome.reason


def people(count):
    return [
        letter(recipient=f"throttled{n}@example.com", message_id=f"{n}@example.com")
        for n in range(count)
    ]


@pytest.mark.parametrize(
    ("stage", "reply", "kind"),
    [
        ("dot", UNVERIFIED + "{}", Failed),
        ("dot", DENIED + "identity/{}'", Failed),
        ("data", "421 Domain x is not allowed to send: add it to authorized recipients", Failed),
        ("rcpt", "550 5.1.1 <{}>: User unknown", Failed),
        ("rcpt", "552 5.2.2 Mailbox full", Failed),
        ("rcpt", "452 4.2.2 <{}> is over quota", Retry),
        ("rcpt", "450 4.7.1 <{}>: Recipient address rejected: Greylisted", Retry),
        ("rcpt", "450 4.2.1 The user is receiving mail at a rate that is too high", Retry),
        ("dot", "552 5.3.4 Message too big", Failed),
    ],
)
async def test_refusals_of_single_mails_are_no_outage(server, pool, stage, reply, kind):
    for each in people(7):
        server.refuse(reply.format(each.recipient), at=stage, to=each.recipient)
        assert type(await pool.send(each)) is kind


async def test_an_unknown_refusal_is_an_outage_once_five_people_have_had_it(server, pool):
    refusal = server.refuse("554 No", at="dot")
    for _ in range(6):
        assert type(await pool.send(letter())) is Failed
    assert [type(await pool.send(each)) for each in people(5)] == [Failed] * 3 + [Down] * 2
    refusal.release()
    await pool.send(letter())
    server.refuse("554 No", at="dot")
    assert type(await pool.send(letter())) is Failed


async def test_an_unknown_refusal_does_not_end_a_pause(server, pool):
    server.refuse("554 No")
    assert type(await pool.send(letter(), probe=True)) is Down


async def test_unknown_refusals_among_accepted_mails_are_no_outage(server, pool):
    await pool.send(letter())
    for each in people(7):
        server.refuse("554 No", to=each.recipient)
        assert [type(await pool.send(one)) for one in (each, letter())] == [Failed, Done]


async def test_a_server_that_knows_no_mailbox_at_all_is_down(server, pool):
    server.refuse("550 5.1.1 User unknown in local recipient table")
    *first, last = people(50)
    assert {type(outcome) for outcome in await asyncio.gather(*map(pool.send, first))} == {Failed}
    assert type(await pool.send(last)) is Down


def test_a_rate_goes_with_any_encryption():
    assert parse_smtp_url("smtps://mail.example.com?rate=0.5").rate == 0.5
    server = parse_smtp_url("smtp://mail.example.com?starttls=never&rate=14")
    assert (server.rate, server.starttls) == (14, False)
