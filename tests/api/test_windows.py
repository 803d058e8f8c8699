WINDOWS = "/api/v1/maintenance-windows/"
WINDOW = {"name": "Work", "first_day": "2130-01-31", "at": "03:00", "minutes": 5}


def test_one_that_cannot_apply_is_stored_with_warnings(api):
    response = api.post(WINDOWS, WINDOW | {"first_day": "2020-01-01", "tag": "x", "weekdays": [1]})
    assert (response.status_code, response.json()["next_starts"]) == (201, [])
    past, tag, weekdays = response.json()["warnings"]
    assert "weekly" in weekdays
    assert api.get(WINDOWS).json()["results"][0]["warnings"] == [past, tag]


def test_its_next_starts(api):
    window = api.post(WINDOWS, WINDOW | {"repeat": "monthly"}).json()
    assert window["warnings"] == []
    assert window["next_starts"] == [f"2130-{day}T03:00:00Z" for day in ("01-31", "02-28", "03-31")]
