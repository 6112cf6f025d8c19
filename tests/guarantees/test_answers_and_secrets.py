"""Guarantees 7 and 9: every event has an answer, and secrets reach only their recipient."""

from tests.support.shop import event, failures, note, order, person, settle

TOKEN, CURP = "tok3n-9f8e7d6c5b4a", "GOMC900101HDFRRN09"


def reset(to):
    return event("password.forgotten", to=to, reset_url=f"https://example.com/r/{TOKEN}", curp=CURP)


def tables_holding(shop, text):
    tables = shop.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    return [
        name
        for row in tables
        if (name := row["tablename"])
        and shop.query(f"SELECT 1 FROM {name} t WHERE strpos(t::text, %s) > 0", text)
    ]


def test_why_answers_also_when_nothing_was_sent(shop):
    answers = {
        "no notification is for this type": event("unheard.of"),
        "condition is false": note(person(), "nada"),
        "names nobody": note(None),
        "opt-in": event("offer.made", to=person()),
        "has no `type`": {"id": "typeless", "source": "shop"},
        "queued as": order(person()),
    }
    shop.send(*answers.values())
    settle(shop)
    for words, sent in answers.items():
        assert words in shop.cli("why", sent["id"]).stdout


def test_a_secret_is_stored_only_while_work_needs_it_and_is_never_shown(shop):
    ana, refused = person(), person()
    shop.send(reset(ana))
    settle(shop)
    assert TOKEN in shop.smtp.mails_to(ana["email"])[0].text
    assert tables_holding(shop, TOKEN) == tables_holding(shop, CURP) == []

    echo = f"554 5.7.1 Spam: https://example.com/r/{TOKEN} {CURP}"
    shop.smtp.refuse(echo, at="dot", to=refused["email"])
    shop.send(sent := reset(refused))
    settle(shop)
    assert tables_holding(shop, TOKEN) == ["failures"]
    [failure] = failures(shop, sent)
    shown = shop.cli("why", sent["id"]).stdout + shop.cli("failed", "show", failure["id"]).stdout
    assert "Spam" in shown
    for secret in (TOKEN, CURP):
        assert secret not in shown + shop.services[0].log

    shop.cli("failed", "forget", failure["id"])
    assert tables_holding(shop, TOKEN) == []


def test_a_secret_that_a_template_prints_into_the_inbox_is_only_the_recipients(shop):
    ana = person()
    shop.send(event("note.left", to=ana, text="Tu código es 482913, Ana", codigo="482913"))
    settle(shop)
    title = "SELECT data ->> 'title' FROM notifications WHERE recipient_id = %s"
    assert shop.scalar(title, ana["id"]) == "Tu código es 482913, Ana"
    exported = shop.cli("recipient", "export", ana["id"]).stdout
    assert "es [masked], Ana" in exported
    assert "482913" not in exported
