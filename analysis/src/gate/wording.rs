//! A result in words, for all formats alike.

use omprun_cct::Warning;
use omprun_compare::{Change, Comparison, CountChange, Direction, Limit, LimitKind, Line, Standing};
use omprun_diagnose::units::{count, counted, duration};

use super::output::Outcome;
use crate::table::share;
use crate::terminal::sentence;

pub const WHOLE_RUN: &str = "whole run";

/// One thing that was checked.
pub struct Item {
    /// `time`, `counts` or `budgets`.
    pub group: &'static str,
    pub name: String,
    pub at: Line,
    pub text: String,
    pub is_failure: bool,
    pub is_news: bool,
}

/// Failures come first.
pub fn items(outcome: &Outcome) -> Vec<Item> {
    let mut items = Vec::new();
    if let Some(comparison) = &outcome.verdict.comparison {
        items.extend(comparison.functions.iter().map(of_function));
        items.push(of_whole_run(&comparison.whole_run));
        items.extend(comparison.counts.iter().map(of_count));
    }
    items.extend(outcome.verdict.limits.iter().map(of_limit));
    items.iter_mut().for_each(|item| item.is_failure &= outcome.is_gate);
    items.sort_by_key(|item| !item.is_failure);
    items
}

pub fn headline(outcome: &Outcome) -> &'static str {
    let comparison = outcome.verdict.comparison.as_ref();
    match (outcome.is_gate, comparison) {
        (true, Some(comparison)) if comparison.has_regression() => "FAIL: performance regression",
        (true, _) if outcome.fails() => "FAIL: over budget",
        (true, Some(_)) => "PASS: no regression found",
        (true, None) => "PASS: no budget is broken",
        _ if items(outcome).iter().any(|item| item.is_news) => "Changes",
        _ => "No change above the threshold and beyond the noise",
    }
}

fn signed(share: f64) -> String {
    format!("{:+.1}%", share * 100.0)
}

fn interval(change: &Change) -> String {
    format!("{} to {}", signed(change.low), signed(change.high))
}

fn placed(function: &str, at: &Line) -> String {
    if at.line > 0 { format!("{function} ({at})") } else { function.to_owned() }
}

/// The main cause, and the others that are a fifth of it or more.
fn causes(change: &Change) -> String {
    let main = change.causes.get(&change.cause).copied().unwrap_or(0.0);
    let others = change.causes.iter().filter(|(cause, part)| **cause != change.cause && **part / main >= 0.2);
    let names: Vec<_> = [change.cause.name()].into_iter().chain(others.map(|(cause, _)| cause.name())).collect();
    format!("{} {}", if change.change > 0.0 { "more" } else { "less" }, names.join(" and "))
}

fn of_change(name: &str, change: &Change, text: String) -> Item {
    let (is_failure, is_news) = (change.regression, change.direction != Direction::Same);
    Item { group: "time", name: name.to_owned(), at: change.at.clone(), text, is_failure, is_news }
}

fn amount(change: &Change) -> String {
    format!("{} of the run ({})", signed(change.change), interval(change))
}

fn of_function(change: &Change) -> Item {
    const SHOWN_CALLERS: usize = 5;
    let verb = match change.direction {
        Direction::Same => {
            return of_change(&change.function, change, format!("{}: {}.", change.function, amount(change)));
        }
        Direction::Grew => "grew",
        Direction::Shrank => "shrank",
        Direction::Appeared => "appeared",
        Direction::Went => "went",
    };
    let context =
        &change.context[change.context.len().saturating_sub(SHOWN_CALLERS).max(1).min(change.context.len())..];
    let path = if context.len() > 1 { format!(" Mostly in {}.", context.join(" > ")) } else { String::new() };
    let text =
        format!("{} {verb}: {}, {}.{path}", placed(&change.function, &change.at), causes(change), amount(change));
    of_change(&change.function, change, text)
}

fn of_whole_run(change: &Change) -> Item {
    let most = match change.function.as_str() {
        "" => String::new(),
        function => format!(" The largest part is in {}.", placed(function, &change.at)),
    };
    let text = match change.direction {
        Direction::Same => format!("The whole run: {}.", amount(change)),
        _ => {
            let verb = if change.change > 0.0 { "grew" } else { "shrank" };
            format!("The whole run {verb}: {}, {} ({}).{most}", causes(change), signed(change.change), interval(change))
        }
    };
    of_change(WHOLE_RUN, change, text)
}

fn of_count(change: &CountChange) -> Item {
    let range = |[least, most]: [u64; 2]| match least == most {
        true => count(least as f64),
        false => format!("{} to {}", count(least as f64), count(most as f64)),
    };
    let (what, place) = (change.kind.name(), placed(&change.function, &change.at));
    Item {
        group: "counts",
        name: format!("{what} of {}", change.function),
        at: change.at.clone(),
        text: format!("The {what} of {place} were {}, and are now {}.", range(change.old), range(change.new)),
        is_failure: change.regression,
        is_news: change.is_deterministic(),
    }
}

fn of_limit(limit: &Limit) -> Item {
    let place = placed(&limit.function, &limit.at);
    let (name, subject, bound) = match limit.kind {
        LimitKind::MinParallelEfficiency => ("parallel efficiency".into(), "The parallel efficiency".into(), "least"),
        LimitKind::MaxFunctionShare => {
            (format!("share of {}", limit.function), format!("The share of {place}"), "most")
        }
        LimitKind::MaxRegionShare => {
            (format!("share of the region in {place}"), format!("The share of the region in {place}"), "most")
        }
    };
    let standing = match limit.standing {
        Standing::Kept => "within",
        Standing::Unsure => "by no more than the noise outside",
        Standing::Broken => "outside",
    };
    let [value, low, high, allowed] = [limit.value, limit.low, limit.high, limit.limit].map(share);
    Item {
        group: "budgets",
        name,
        at: limit.at.clone(),
        text: format!("{subject} is {value} ({low} to {high}), {standing} its budget of at {bound} {allowed}."),
        is_failure: limit.standing == Standing::Broken,
        is_news: true,
    }
}

pub const COLUMNS: [&str; 7] = ["old", "new", "change", "interval", "detectable", "function", "line"];

/// The whole run, all changes, and the largest of the other functions.
pub fn rows(comparison: &Comparison) -> Vec<(&Change, [String; 7])> {
    const MOST_UNCHANGED: usize = 8;
    let (mut same, changed): (Vec<_>, Vec<_>) =
        comparison.functions.iter().partition(|it| it.direction == Direction::Same);
    same.sort_by(|a, b| b.new_s.total_cmp(&a.new_s));
    let row = |change: &Change, name: String, line: String| {
        let (old, new) = (duration(change.old_s), duration(change.new_s));
        [old, new, signed(change.change), interval(change), share(change.detectable), name, line]
    };
    let name = |change: &Change| match &change.counted_with {
        Some(caller) => format!("{} (with {caller})", change.function),
        None => change.function.clone(),
    };
    let functions = changed.into_iter().chain(same.into_iter().take(MOST_UNCHANGED));
    let whole = (&comparison.whole_run, row(&comparison.whole_run, WHOLE_RUN.into(), String::new()));
    [whole].into_iter().chain(functions.map(|it| (it, row(it, name(it), it.at.to_string())))).collect()
}

/// What was compared, and how much it could have shown.
pub fn notes(comparison: &Comparison) -> Vec<String> {
    let Comparison { old, new, whole_run, .. } = comparison;
    let runs = |runs: usize| counted(runs as f64, "run");
    let mut notes = vec![format!(
        "Compared {} of {} with {} of {} elapsed time{}. The threshold is {} of the run, and the intervals are \
         corrected for {} so that noise alone shows a slowdown in at most {} of comparisons.",
        runs(old.runs),
        duration(old.elapsed_s),
        runs(new.runs),
        duration(new.elapsed_s),
        if comparison.normalized { ", scaled to equal machine speed" } else { "" },
        share(comparison.threshold),
        counted(comparison.tests as f64, "test"),
        format_args!("{}%", (comparison.false_alarm_rate * 1e8).round() / 1e6),
    )];
    let detectable = || comparison.functions.iter().map(|change| change.detectable);
    let by_function = detectable().reduce(f64::min).zip(detectable().reduce(f64::max));
    let by_function =
        by_function.map(|(least, most)| format!(", and {} to {} in one function", share(least), share(most)));
    notes.push(format!(
        "The smallest slowdown that these runs could have detected is {} if it is spread over the program{}.",
        share(whole_run.detectable),
        by_function.unwrap_or_default()
    ));
    if !comparison.regrouped.is_empty() {
        let names = comparison.regrouped.join(", ");
        notes.push(format!("Only one side has these, and their callers cost as much as before: {names}."));
    }
    notes
}

pub fn warning(Warning { message, cure, .. }: &Warning) -> String {
    format!("{}. {}", message.trim_end_matches('.'), sentence(cure)).trim_end().to_owned()
}

/// The notes, and then the warnings.
pub fn remarks(outcome: &Outcome) -> Vec<String> {
    let warnings = outcome.verdict.warnings.iter().map(|it| format!("warning: {}", warning(it)));
    outcome.verdict.comparison.iter().flat_map(notes).chain(warnings).collect()
}
