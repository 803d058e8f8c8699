from portchecks.inventory import tagging, writes
from portchecks.inventory.exporting_yaml import export_yaml

FILE = """servers: [{host: a.test, tags: [listed]}]
maintenance:
- {name: Past, day: 2020-01-01, at: '03:00', minutes: 5}
- {name: Once, day: 2130-01-01, at: '03:00', minutes: 5, weekdays: [mon]}
- {name: A, day: 2130-01-01, at: '03:00', minutes: 5, tag: listed}
- {name: B, day: 2130-01-01, at: '03:00', minutes: 5, tag: kept}
- {name: C, day: 2130-01-01, at: '03:00', minutes: 5, tag: dropped}
"""


def test_windows_that_cannot_apply_are_imported_with_a_note(team, load):
    for host, tag in (("a.test", "dropped"), ("b.test", "kept")):
        tagging.set_tags(writes.create_server(team, host=host), [tag])
    assert sorted(map(str, load(FILE).notes)) == [
        "Line 3: Past: This time has passed, so the window will not apply.",
        "Line 4: Once: Weekdays count only for a window that repeats weekly.",
        "Line 7: C: No server has the tag dropped, so the window covers nothing.",
    ]
    assert team.windows.count() == 5
    assert load("".join(export_yaml(team)), prune=True).is_empty
