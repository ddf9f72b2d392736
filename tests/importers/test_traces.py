import pytest

from retrylab.formats.errors import InputError
from retrylab.importers.traces import import_trace
from retrylab.network.scenario import MAX_STEPS


@pytest.fixture
def imported(tmp_path):
    """Each step's time, and what it sets: a signal, a download rate or a round trip."""

    def imported(text, name="trace.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        told = []
        for step in import_trace(tmp_path / name).steps:
            network = step.changes.get("network")
            figure = network and (network.down_kbps or network.rtt_ms)
            told.append((step.at_ms, *filter(None, (step.changes.get("signal"), figure))))
        return told

    return imported


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("time_s,down_kbps\n0,1500\n1,0\n2,500\n", "utf-8"),
        (" Time (s) , Download (Mbps) \r\n0, 1.5\r\n1, 0\r\n2, 0.5\r\n\r\n", "utf-8-sig"),
        ("sep=;\nZeit_s;throughput [Mbit/s]\n0;1,5\n1;0\n2;0,5\n", "utf-8"),
        ("rate\tplace\n1.5 Mbps\thome\n0 Mbps\tlift\n62.5 kB/s\tstreet\n", "utf-8"),
        ("time,down_kbps\n23:59:59,1500\n00:00:00,0\n00:00:01,500\n", "utf-8"),
    ],
)
def test_a_table_is_read_as_people_and_spreadsheets_write_it(imported, text, encoding):
    assert imported(text, encoding=encoding) == [(0, 1500), (1000, "dead"), (2000, "ok", 500)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("time_s,rate\n0,5\n", "unit"),
        ("down_kbps,rate_mbps\n1,1\n", "say the same"),
        ("time_s;down_kbps\n0;1,500\n", "decimal comma or a thousands"),
        ("down_kbps\n-5\n", "line 2"),
        ("down_kbps\n0\n0\n", "no moment at which the network worked"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(imported, text, words):
    with pytest.raises(InputError, match=words):
        imported(text)


def test_a_lost_ping_is_a_dead_zone_on_each_system(imported):
    reply = "64 bytes from 192.0.2.1: icmp_seq={} ttl=57 time={} ms\n"
    linux = "PING a (192.0.2.1) 56(84) bytes of data.\n" + reply.format(1, 20) + reply.format(4, 45)
    assert imported(linux, "a.txt") == [(0, 20), (1000, "dead"), (3000, "ok", 45)]
    mac = reply.format(0, 20) + "Request timeout for icmp_seq 1\n" + reply.format(2, 45)
    assert imported(mac, "a.txt") == [(0, 20), (1000, "dead"), (2000, "ok", 45)]
    reply = "Reply from 192.0.2.1: bytes=32 time={}ms TTL=57\r\n"
    windows = reply.format(20) + "Request timed out.\r\n" + reply.format(45)
    assert imported(windows, "a.txt") == [(0, 20), (1000, "dead"), (6000, "ok", 45)]


def test_replies_that_were_held_up_are_a_dead_zone_and_a_slow_link_is_none(imported):
    assert imported("rtt_ms\n20\n4020\n3020\n2020\n1020\n20\n") == [
        (0, 20),
        (1000, "dead"),
        (5000, "ok"),
    ]
    assert imported("rtt_ms\n" + "4000\n" * 9) == [(0, 4000)]


def test_mahimahi_gives_a_packet_for_each_line(imported):
    assert imported("".join(f"{ms}\n" for ms in range(10, 3001, 10)), "a.down")[0] == (
        0,
        pytest.approx(1200, rel=0.02),
    )


def test_a_long_trace_is_merged_and_keeps_its_outages(imported):
    rates = [0 if second == 7777 else 100 + second % 50 for second in range(3 * MAX_STEPS + 8000)]
    steps = imported("down_kbps\n" + "\n".join(map(str, rates)))
    assert len(steps) <= MAX_STEPS
    assert [step[:2] for step in steps if step[1] in ("dead", "ok")] == [
        (7_777_000, "dead"),
        (7_778_000, "ok"),
    ]
