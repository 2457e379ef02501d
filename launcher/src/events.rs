//! The events that `-e` chooses and `--list-events` shows.

use omprun_format::event::{EVENTS, Event, MAX_HERTZ, MAX_PERIOD, MIN_CLOCK_PERIOD_US, ParseError, Sampled};
use omprun_format::limits::MAX_EVENTS;
use serde::Serialize;

use crate::failure::{Failure, Result};
use crate::options::Format;
use crate::perf::{self, Refusal};
use crate::terminal;

/// perf's names for what happens only inside the kernel.
const KERNEL_ONLY: [&str; 6] =
    ["context-switches", "cs", "cpu-migrations", "migrations", "alignment-faults", "cgroup-switches"];

/// What other profilers call our events.
const OTHER_NAMES: [(&str, &str); 5] = [
    ("wallclock", "realtime"),
    ("wall", "realtime"),
    ("cpu", "cputime"),
    ("papi_tot_cyc", "cycles"),
    ("papi_tot_ins", "instructions"),
];

/// The events of a run, with a clock among them.
pub fn choose(texts: &[String]) -> Result<Vec<Sampled>> {
    let mut events = Vec::<Sampled>::new();
    for text in texts.iter().map(|text| text.trim()) {
        let sampled = Sampled::parse(text).map_err(|error| misspelt(text, error))?;
        if events.iter().any(|earlier| earlier.event == sampled.event) {
            let message = format!("the event {} is named twice", sampled.event.name);
            return Err(Failure::new("duplicate-event", message, "keep one of them"));
        }
        events.push(sampled);
    }
    if !events.iter().any(|sampled| sampled.event.is_clock()) {
        events.insert(0, Sampled::DEFAULT);
    }
    if events.len() > MAX_EVENTS {
        let message = format!("a run takes at most {MAX_EVENTS} events, its clock included");
        return Err(Failure::new("too-many-events", message, "spread them over several runs"));
    }
    Ok(events)
}

pub fn check_available(sampled: &Sampled) -> Result<()> {
    perf::probe(sampled).map_err(|Refusal { reason, cure }| {
        Failure::new("event-unavailable", format!("cannot sample {}: {reason}", sampled.event.name), cure)
    })
}

fn misspelt(text: &str, error: ParseError) -> Failure {
    let name = text.split('@').next().unwrap_or(text);
    let bad_rate = |cure: String| Failure::new("bad-rate", format!("cannot use the rate in '{text}'"), cure);
    match error {
        ParseError::UnknownEvent => unknown(name),
        ParseError::MalformedRate => {
            bad_rate(format!("write whole numbers: {name}@5000 for a period, {name}@f200 for a frequency"))
        }
        ParseError::RateOutOfRange => {
            let is_clock = Event::named(name).is_some_and(Event::is_clock);
            let (least, unit) = if is_clock { (MIN_CLOCK_PERIOD_US, "microseconds") } else { (1, "events") };
            bad_rate(format!("give 1 to {MAX_HERTZ} Hz, or a period of {least} to {MAX_PERIOD} {unit}"))
        }
    }
}

fn unknown(typed: &str) -> Failure {
    let lower = typed.to_ascii_lowercase();
    // perf takes modifiers after a colon, as in cycles:u, and names a tracepoint group:name.
    let (name, has_colon) = lower.split_once(':').map_or((&*lower, false), |(name, _)| (name, true));
    if KERNEL_ONLY.contains(&name) || (has_colon && ["sched", "syscalls", "block", "irq", "kmem"].contains(&name)) {
        return Failure::new(
            "kernel-event",
            format!("cannot sample {typed}: it happens inside the kernel, where a sample would interrupt system calls"),
            "use -e realtime to see where threads sleep, or 'ompanalyze threads' for each thread's totals",
        );
    }
    let cure = match nearest(name) {
        Some(known) => format!("did you mean {known}? 'omprun --list-events' shows all"),
        None => "'omprun --list-events' shows all".into(),
    };
    Failure::new("unknown-event", format!("unknown event '{typed}'"), cure)
}

fn nearest(name: &str) -> Option<&'static str> {
    const LEAST_LIKENESS: f64 = 0.6;
    let own = EVENTS.iter().flat_map(|event| event.aliases.iter().chain([&event.name]).map(|it| (*it, event.name)));
    let likeness = |(spelling, event): (&str, _)| {
        (strsim::normalized_damerau_levenshtein(name, &spelling.to_ascii_lowercase()), event)
    };
    let best = own.chain(OTHER_NAMES).map(likeness).max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|best| best.0 >= LEAST_LIKENESS).map(|best| best.1)
}

#[derive(Serialize)]
struct Listing {
    schema: u32,
    events: Vec<Listed>,
}

#[derive(Serialize)]
struct Listed {
    name: &'static str,
    aliases: &'static [&'static str],
    description: &'static str,
    period_unit: &'static str,
    available: bool,
    reason: Option<String>,
}

pub fn list(format: Format) -> Result<()> {
    let listed = |event: &'static Event| {
        let reason = perf::probe(&Sampled { event, ..Sampled::DEFAULT }).err().map(|refusal| refusal.reason);
        let period_unit = if event.is_clock() { "microseconds" } else { "events" };
        let Event { name, aliases, description, .. } = *event;
        Listed { name, aliases, description, period_unit, available: reason.is_none(), reason }
    };
    let mut events: Vec<_> = EVENTS.iter().map(listed).collect();
    if format == Format::Json {
        return terminal::print_json(&Listing { schema: 1, events });
    }
    events.sort_by(|a, b| a.reason.cmp(&b.reason));
    let mut lines = Vec::new();
    for group in events.chunk_by(|a, b| a.reason == b.reason) {
        lines.push(group[0].reason.as_ref().map_or("Available:".into(), |reason| format!("Not available ({reason}):")));
        lines.extend(group.iter().map(|event| format!("  {:<25}{}", event.name, event.description)));
        lines.push(String::new());
    }
    lines.push("Choose with -e NAME, -e NAME@PERIOD or -e NAME@fHZ. A clock's period is in microseconds.".into());
    terminal::print_lines(lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(texts: &str) -> std::result::Result<String, String> {
        match choose(&texts.split_whitespace().map(str::to_owned).collect::<Vec<_>>()) {
            Ok(events) => Ok(events.iter().map(Sampled::to_string).collect::<Vec<_>>().join(" ")),
            Err(Failure { problem, .. }) => Err(format!("{}; {}", problem.message, problem.cure)),
        }
    }

    #[test]
    fn cputime_is_added_only_where_no_clock_is_named() {
        assert_eq!(chosen("").unwrap(), "cputime@f250");
        assert_eq!(chosen("FAULTS@10").unwrap(), "cputime@f250 page-faults@10");
        assert_eq!(chosen("faults REALTIME@5000").unwrap(), "page-faults@f250 realtime@5000");
    }

    #[test]
    fn each_mistake_gets_its_own_cure() {
        let eight = "faults minor-faults major-faults cycles instructions branches bus-cycles ref-cycles";
        for (texts, expected) in [
            ("cpu-time", "did you mean cputime?"),
            ("WALLCLOCK@5000", "did you mean realtime?"),
            ("cycles:u", "did you mean cycles?"),
            ("l1-dcache-load", "did you mean L1-dcache-loads?"),
            ("zzz", "unknown event 'zzz'; 'omprun --list-events'"),
            ("context-switches", "inside the kernel"),
            ("sched:sched_switch", "inside the kernel"),
            ("cputime@5ms", "whole numbers"),
            ("cputime@1", "a period of 50 to"),
            ("faults@f0", "1 to 20000 Hz"),
            ("faults page-faults@9", "page-faults is named twice"),
            (eight, "at most 8 events"),
        ] {
            let error = chosen(texts).unwrap_err();
            assert!(error.contains(expected), "{texts}: {error}");
        }
    }
}
