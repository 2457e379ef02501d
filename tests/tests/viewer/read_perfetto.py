"""Parses a trace with Perfetto's own definitions, checks that its slices nest, and prints its tracks as JSON."""

import json
import sys
from collections import Counter
from pathlib import Path

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent


def parse(export: Path) -> Trace:
    trace = Trace.FromString(export.read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size, "the trace has fields that Perfetto does not define"
    return trace


def main(export: Path) -> None:
    processes: dict[int, str] = {}
    threads: dict[int, dict[str, object]] = {}
    stacks: dict[int, list[tuple[str, int]]] = {}
    times: dict[int, Counter[str]] = {}
    now: dict[int, int] = {}
    counters: list[dict[str, object]] = []
    values: dict[int, list[tuple[int, float]]] = {}
    for packet in parse(export).packet:
        assert packet.trusted_packet_sequence_id > 0
        track, event = packet.track_descriptor, packet.track_event
        if track.HasField("process"):
            assert track.process.pid not in processes
            processes[track.process.pid] = track.process.process_name
        elif track.HasField("thread"):
            assert track.uuid not in threads
            stacks[track.uuid], times[track.uuid], now[track.uuid] = [], Counter(), 0
            process = processes[track.thread.pid]
            threads[track.uuid] = {"process": process, "name": track.thread.thread_name, "ns": times[track.uuid]}
        elif track.HasField("counter"):
            assert track.uuid not in {*processes, *threads, *values}
            values[track.uuid] = []
            process, unit = processes[track.parent_uuid], track.counter.unit_name
            counters.append({"process": process, "name": track.name, "unit": unit, "values": values[track.uuid]})
        elif event.type == TrackEvent.TYPE_COUNTER:
            assert event.HasField("double_counter_value")
            values[event.track_uuid].append((packet.timestamp, event.double_counter_value))
        else:
            assert packet.timestamp >= now[event.track_uuid]
            now[event.track_uuid] = packet.timestamp
            stack = stacks[event.track_uuid]
            if event.type == TrackEvent.TYPE_SLICE_BEGIN:
                stack.append((event.name, packet.timestamp))
            else:
                assert event.type == TrackEvent.TYPE_SLICE_END
                path = ";".join(name for name, _ in stack)
                times[event.track_uuid][path] += packet.timestamp - stack.pop()[1]
    assert not any(stacks.values()), "a slice never ends"
    json.dump([*threads.values(), *counters], sys.stdout)


main(Path(sys.argv[1]))
