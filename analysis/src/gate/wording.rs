//! A result in words, for all formats alike.

use omprun_cct::Warning;
use omprun_compare::{
    Cause, Change, Comparison, Compliance, CountChange, Decision, Direction, Doubt, Limit, LimitKind, Line, Reason,
};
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
    pub decision: Decision,
    pub is_news: bool,
}

/// Failures come first.
pub fn items(outcome: &Outcome) -> Vec<Item> {
    let mut items = Vec::new();
    if let Some(comparison) = &outcome.verdict.comparison {
        let functions = comparison.functions.iter().filter(|change| change.matters);
        items.extend(functions.map(|change| of_function(change, outcome.is_gate)));
        items.push(match comparison.doubt.filter(|_| outcome.decision() == Some(Decision::Inconclusive)) {
            Some(doubt) => of_doubt(comparison, doubt),
            None => of_whole_run(&comparison.whole_run),
        });
        items.extend(comparison.counts.iter().map(of_count));
    }
    items.extend(outcome.verdict.limits.iter().map(of_limit));
    items.iter_mut().filter(|_| !outcome.is_gate).for_each(|item| item.decision = Decision::Pass);
    items.sort_by_key(|item| std::cmp::Reverse(item.decision));
    items
}

pub fn headline(outcome: &Outcome) -> &'static str {
    match (outcome.decision(), &outcome.verdict.comparison) {
        (Some(Decision::Fail), Some(comparison)) if comparison.has_regression() => "FAIL: performance regression",
        (Some(Decision::Fail), _) => "FAIL: over budget",
        (Some(Decision::Inconclusive), Some(Comparison { doubt: Some(_), .. })) => {
            "INCONCLUSIVE: a large slowdown cannot be ruled out"
        }
        (Some(Decision::Inconclusive), _) => "INCONCLUSIVE: a budget may be broken by far",
        (Some(Decision::Pass), Some(_)) => "PASS: no regression found",
        (Some(Decision::Pass), None) => "PASS: no budget is broken",
        _ if items(outcome).iter().any(|item| item.is_news) => "Changes",
        _ => "No change above the threshold and beyond the noise",
    }
}

fn failure_if(failed: bool) -> Decision {
    if failed { Decision::Fail } else { Decision::Pass }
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

/// The main cause, and the others that are a fifth of it or more, with a comma after them.
fn causes(change: &Change) -> String {
    let Some(main) = change.cause else { return String::new() };
    let largest = change.causes.get(&main).copied().unwrap_or(0.0);
    let others = change.causes.iter().filter(|(cause, part)| **cause != main && **part / largest >= 0.2);
    let (mut phrases, mut last) = (Vec::new(), "");
    for cause in [main].into_iter().chain(others.map(|(cause, _)| *cause)) {
        let amount = if (change.change > 0.0) == (cause == Cause::Parallelism) { "less " } else { "more " };
        phrases.push(format!("{}{}", if amount == last { "" } else { amount }, cause.name()));
        last = amount;
    }
    format!("{}, ", phrases.join(" and "))
}

fn of_change(name: &str, change: &Change, text: String) -> Item {
    let (decision, is_news) = (failure_if(change.regression), change.direction != Direction::Same);
    Item { group: "time", name: name.to_owned(), at: change.at.clone(), text, decision, is_news }
}

fn amount(change: &Change) -> String {
    format!("{} of the run ({})", signed(change.change), interval(change))
}

fn of_function(change: &Change, is_gate: bool) -> Item {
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
    let is_excused = is_gate && change.change > 0.0 && !change.regression;
    let excuse = if is_excused { " That is no failure, since gains elsewhere make up for it." } else { "" };
    let place = placed(&change.function, &change.at);
    let text = format!("{place} {verb}: {}{}.{path}{excuse}", causes(change), amount(change));
    of_change(&change.function, change, text)
}

fn of_whole_run(change: &Change) -> Item {
    let most = match change.function.as_str() {
        "" => String::new(),
        function => format!(" The largest part is in {}.", placed(function, &change.at)),
    };
    let text = match change.direction {
        Direction::Same => format!("The whole run: {} ({}).", signed(change.change), interval(change)),
        _ => {
            let verb = if change.change > 0.0 { "grew" } else { "shrank" };
            format!("The whole run {verb}: {}{} ({}).{most}", causes(change), signed(change.change), interval(change))
        }
    };
    of_change(WHOLE_RUN, change, text)
}

fn of_doubt(comparison: &Comparison, Doubt { reason, runs_needed }: Doubt) -> Item {
    let (run, large) = (&comparison.whole_run, share(comparison.large_slowdown));
    let found = format!("The whole run changed by {} ({})", signed(run.change), interval(run));
    let text = match reason {
        Reason::FewRuns => format!("{found}. There are too few runs to rule out a slowdown of {large}."),
        Reason::Noise => format!("{found}. The runs vary too much to rule out a slowdown of {large}."),
        Reason::FewSamples => format!(
            "{found}, but there are too few samples to rule out that a function grew by {large} of it. Give the job more \
             work, or sample faster with `omprun -e task-clock@f4000`."
        ),
        Reason::BusyMachine => format!(
            "{found}. The machine was too busy to rule out a slowdown of {large}: waiting that is put down to other jobs \
             may be the program's own."
        ),
    };
    let cure = match runs_needed {
        Some(runs) => format!("About {runs} runs a side would settle it."),
        None => "No number of such runs would settle it: measure both sides on idle CPUs.".into(),
    };
    Item { decision: Decision::Inconclusive, is_news: true, ..of_change(WHOLE_RUN, run, format!("{text} {cure}")) }
}

fn of_count(change: &CountChange) -> Item {
    let range = |[least, most]: [u64; 2]| match least == most {
        true => count(least as f64),
        false => format!("{} to {}", count(least as f64), count(most as f64)),
    };
    let (what, function, at) = (change.kind.name(), &change.function, &change.at);
    let (old, new) = (range(change.old), range(change.new));
    Item {
        group: "counts",
        name: format!("{what} of {}", change.function),
        at: change.at.clone(),
        text: match change.lines {
            0 | 1 => format!("The {what} of {} were {old}, and are now {new}.", placed(function, at)),
            lines => format!(
                "The {what} of {function}, on {lines} lines together, were {old}, and are now {new}. They changed most at {at}."
            ),
        },
        decision: failure_if(change.regression),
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
        Compliance::Kept => "within",
        Compliance::Unsure => "by no more than the noise outside",
        Compliance::Broken => "outside",
    };
    let [value, low, high, allowed] = [limit.value, limit.low, limit.high, limit.limit].map(share);
    let (decision, cure) = match limit.is_doubtful() {
        true => (Decision::Inconclusive, " Four times as many runs would halve that interval."),
        false => (failure_if(limit.standing == Compliance::Broken), ""),
    };
    Item {
        group: "budgets",
        name,
        at: limit.at.clone(),
        text: format!("{subject} is {value} ({low} to {high}), {standing} its budget of at {bound} {allowed}.{cure}"),
        decision,
        is_news: true,
    }
}

pub const COLUMNS: [&str; 7] = ["old", "new", "change", "interval", "detectable", "function", "line"];

/// The whole run, and then its parts: all changes, the largest of the other functions, and the rest.
pub fn rows(comparison: &Comparison) -> Vec<(Direction, [String; 7])> {
    const MOST_UNCHANGED: usize = 8;
    let (mut same, changed): (Vec<_>, Vec<_>) =
        comparison.functions.iter().partition(|it| it.direction == Direction::Same);
    same.sort_by(|a, b| (b.old_s + b.new_s).total_cmp(&(a.old_s + a.new_s)));
    let rest = same.split_off(same.iter().take(MOST_UNCHANGED).take_while(|it| it.matters).count());
    let row = |change: &Change, name: String, line: String| {
        let (old, new) = (duration(change.old_s), duration(change.new_s));
        (change.direction, [old, new, signed(change.change), interval(change), share(change.detectable), name, line])
    };
    let name = |change: &Change| match &change.counted_with {
        Some(caller) => format!("{} (with {caller})", change.function),
        None => change.function.clone(),
    };
    let mut rows = vec![row(&comparison.whole_run, WHOLE_RUN.into(), String::new())];
    rows.extend(changed.into_iter().chain(same).map(|it| row(it, name(it), it.at.to_string())));
    if !rest.is_empty() {
        let sum = |of: fn(&Change) -> f64| rest.iter().map(|change| of(change)).sum::<f64>();
        let (old, new, change) =
            (duration(sum(|it| it.old_s)), duration(sum(|it| it.new_s)), signed(sum(|it| it.change)));
        rows.push((
            Direction::Same,
            [old, new, change, String::new(), String::new(), "the rest".into(), String::new()],
        ));
    }
    rows
}

/// What was compared, and how much it could have shown.
pub fn notes(comparison: &Comparison) -> Vec<String> {
    let Comparison { old, new, whole_run, .. } = comparison;
    let runs = |runs: usize| counted(runs as f64, "run");
    let mut compared = format!(
        "Compared {} of {} with {} of {} elapsed time{}.",
        runs(old.runs),
        duration(old.elapsed_s),
        runs(new.runs),
        duration(new.elapsed_s),
        if comparison.normalized { ", scaled to equal machine speed" } else { "" },
    );
    if let Some(cost) = old.set_aside_s {
        compared += &format!(" One old run took {}, far longer than the others, and is set aside.", duration(cost));
    }
    if old.preempted_s + new.preempted_s > 0.0 {
        let [old, new] = [old, new].map(|side| duration(side.preempted_s));
        compared += &format!(" What other jobs took is left out: {old} and {new}.");
    }
    compared += &format!(
        " A change is new less old, as a share of the old run's {}. The threshold is {}, and noise alone shows a \
         slowdown in at most {}% of comparisons.",
        duration(old.cost_s),
        share(comparison.threshold),
        (comparison.false_alarm_rate * 1e8).round() / 1e6,
    );
    let detectable = || comparison.functions.iter().filter(|change| change.matters).map(|change| change.detectable);
    let by_function = detectable().reduce(f64::min).zip(detectable().reduce(f64::max)).map(|(least, most)| {
        let mut range = vec![share(least), share(most)];
        range.dedup();
        format!(", and {} in one function", range.join(" to "))
    });
    let sensitivity = format!(
        "The smallest slowdown that such runs catch 19 times in 20 is {} if it is spread over the program{}.",
        share(whole_run.detectable),
        by_function.unwrap_or_default()
    );
    let mut notes = vec![compared, sensitivity];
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
