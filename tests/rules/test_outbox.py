from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic_core import to_json

from recado.rules.outbox import BUNDLE_BYTES, BUNDLES_LANE, bundled, message

SIZES = st.sampled_from([0, 400, BUNDLE_BYTES // 3, BUNDLE_BYTES * 2])


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(SIZES, max_size=12))
def test_bundles_keep_every_message_in_order_and_a_large_one_goes_alone(sizes):
    messages = [message(str(n), "events", "x" * size, key=str(n)) for n, size in enumerate(sizes)]
    tasks = bundled(messages)
    bundles = [task["payload"]["messages"] for task in tasks]
    assert [each for bundle in bundles for each in bundle] == [m["payload"] for m in messages]
    assert len({task["id"] for task in tasks}) == len(tasks)
    for bundle in bundles:
        assert len(bundle) == 1 or sum(len(to_json(each)) for each in bundle) <= BUNDLE_BYTES


def test_ordered_messages_and_other_work_keep_their_own_tasks():
    ordered = message("1", "whatsapp", {}, key="+5215512345678", in_order=True)
    job = {"id": "2", "kind": "step", "lane": "jobs", "payload": {}}
    events = [message(id_, "events", {}) for id_ in "34"]
    bundle, *others = bundled([events[0], ordered, job, events[1]])
    assert others == [ordered, job]
    assert (bundle["lane"], len(bundle["payload"]["messages"])) == (BUNDLES_LANE, 2)
